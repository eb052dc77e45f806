// Vercel's AI SDK on its defaults. `test_frameworks.py` runs this, and judges what it prints.

import { createOpenAI } from "@ai-sdk/openai";
import { Output, generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const { baseURL, apiKey, lead, question, forecast } = JSON.parse(process.argv[2]);
const model = createOpenAI({ baseURL, apiKey })("local");

const schema = z.object({ name: z.string(), email: z.string() });
const { output: contact } = await generateText({ model, prompt: lead, output: Output.object({ schema }) });

async function loop(generate) {
  const cities = [];
  const get_weather = tool({
    description: "Get the current weather in a city.",
    inputSchema: z.object({ city: z.string() }),
    execute: ({ city }) => {
      cities.push(city);
      return forecast;
    },
  });
  const result = await generate({ model, prompt: question, tools: { get_weather }, stopWhen: stepCountIs(4) });
  return { answer: await result.text, cities };
}

console.log(JSON.stringify({ contact, loops: [await loop(generateText), await loop(streamText)] }));
