// The report's script. Users' text goes only into text nodes and form values, never into markup.
// Values stay JSON text throughout, so that a long number keeps its digits.

/** @typedef {{name: string, keys: string[], options: string[], isText: boolean}} Column */
/** @typedef {{confidence: number, accepted: number, errors: number}} Threshold */
/**
 * @typedef {object} Score
 * @property {string} field
 * @property {number} rows
 * @property {"accuracy" | "f1"} measure
 * @property {number} score
 * @property {[number, number]} interval
 * @property {number | null} plain
 * @property {Threshold | null} accepted
 */
/** @typedef {{rows: number, skipped: number, max_error: number, whole: Score, fields: Score[]}} Scores */
/**
 * @typedef {object} Cell
 * @property {string | null} json What molde answered.
 * @property {string} [corrected] What the reviewer has put in its place.
 * @property {number} probability
 * @property {[string, number][]} runnersUp
 * @property {[number, number, number][]} spans Each is a text's index, and a range of code points.
 * @property {string | null} expected
 * @property {boolean} isWrong
 */
/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string[]} texts
 * @property {number} confidence
 * @property {boolean | null} review
 * @property {string | null} fault
 * @property {Cell[]} cells
 * @property {boolean} [isChecked]
 */

const ROWS_PER_PAGE = 50;
const MOST_CLASSES = 20;

const [head, ...lines] = (find("data", HTMLScriptElement).textContent ?? "").trim().split("\n");
/** @type {{names: string[], columns: Column[], scores: Scores | null}} */
const { names, columns, scores } = JSON.parse(head);
/** @type {Row[]} */
const rows = lines.map((line) => JSON.parse(line));
const byDoubt = [...rows].sort((a, b) => a.confidence - b.confidence);

const list = find("rows", HTMLElement);
const [kind, value, order] = ["kind", "value", "order"].map((id) => find(id, HTMLSelectElement));
const search = find("search", HTMLInputElement);
const [save, previous, next] = ["save", "previous", "next"].map((id) => find(id, HTMLButtonElement));

let shown = byDoubt;
let page = 0;
let hasUnsavedWork = false;

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className = "", ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @param {number} share */
function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/**
 * A string without its quotes, and anything else as it is.
 * @param {string | null} json
 * @returns {string}
 */
function readable(json) {
  return json?.startsWith('"') ? JSON.parse(json) : (json ?? "");
}

/** @param {Cell} cell */
function current(cell) {
  return cell.corrected ?? cell.json;
}

// Filters

/** @type {[string, (row: Row) => boolean][]} */
const allKinds = [
  ["All rows", () => true],
  ["Marked for review", (row) => row.review === true],
  ["Wrong", (row) => row.cells.some((cell) => cell.isWrong)],
  ["Without a value", (row) => row.fault !== null],
];
const kinds = allKinds.filter(([, holds]) => rows.some(holds));
kinds.push(["Checked", (row) => row.isChecked === true], ["Not checked", (row) => !row.isChecked]);

/** @type {[string, (row: Row) => boolean][]} */
const values = [["Any", () => true]];
columns.forEach((column, index) => {
  const counts = tally(column.options.length > 0 ? rows.map((row) => row.cells[index].json) : []);
  for (const [json, count] of counts) {
    const label = `${column.name}: ${readable(json)} (${count})`;
    values.push([label, (row) => current(row.cells[index]) === json]);
  }
});

/**
 * Each value with its count, the commonest first.
 * @param {(string | null)[]} all
 */
function tally(all) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const json of all) if (json !== null) counts.set(json, (counts.get(json) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

function filter() {
  const needle = search.value.toLowerCase();
  const [[, isOfKind], [, hasValue]] = [kinds[kind.selectedIndex], values[value.selectedIndex]];
  /** @param {Row} row */
  const hasText = (row) => [row.id, ...row.texts].some((it) => it.toLowerCase().includes(needle));
  const all = order.selectedIndex === 0 ? byDoubt : rows;
  shown = all.filter((row) => isOfKind(row) && hasValue(row) && hasText(row));
  find("count", HTMLOutputElement).value = `${shown.length} of ${rows.length}`;
  turnTo(0);
}

/** @param {number} number */
function turnTo(number) {
  const pages = Math.max(1, Math.ceil(shown.length / ROWS_PER_PAGE));
  page = number;
  list.replaceChildren(...shown.slice(page * ROWS_PER_PAGE, (page + 1) * ROWS_PER_PAGE).map(showRow));
  find("page", HTMLOutputElement).value = `Page ${page + 1} of ${pages}`;
  [previous.disabled, next.disabled] = [page === 0, page + 1 === pages];
}

// Rows

/** @param {Row} row */
function showRow(row) {
  const box = Object.assign(make("input"), { type: "checkbox", checked: row.isChecked === true });
  const heading = make("div", "heading", make("b", "", readable(row.id)));
  if (row.fault !== null) heading.append(make("span", "wrong", `No value: ${row.fault}`));
  else heading.append(make("span", "", `${percent(row.confidence)} sure`));
  if (row.review) heading.append(make("span", "doubt", "For review"));
  heading.append(make("label", "", box, " Checked"));

  const article = make("article", row.review ? "review" : "", heading);
  const check = (isChecked = true) => {
    row.isChecked = box.checked = isChecked;
    article.classList.toggle("checked", isChecked);
    hasUnsavedWork = true;
    showSave();
  };
  box.addEventListener("change", () => check(box.checked));
  box.disabled = row.texts.length === 0;
  article.classList.toggle("checked", box.checked);
  article.tabIndex = 0;
  const cells = row.cells.map((cell, index) => showCell(cell, columns[index], check));
  const texts = row.texts.map((text, index) => showText(text, index, row.cells));
  article.append(make("div", "", ...texts), make("div", "", ...(box.disabled ? [] : cells)));
  return article;
}

/**
 * @param {string} text
 * @param {number} index
 * @param {Cell[]} cells
 */
function showText(text, index, cells) {
  const spans = cells.flatMap((cell, column) =>
    cell.spans.filter(([of]) => of === index).map(([, start, end]) => ({ start, end, column })),
  );
  const characters = Array.from(text);
  const edges = [...new Set([0, characters.length, ...spans.flatMap((it) => [it.start, it.end])])];
  edges.sort((a, b) => a - b);
  const paragraph = Object.assign(make("p", "text"), { dir: "auto" });
  if (names.length > 1) paragraph.append(make("span", "aside", `${names[index]}: `));
  edges.slice(1).forEach((end, at) => {
    const piece = characters.slice(edges[at], end).join("");
    const quoting = spans.filter((span) => span.start <= edges[at] && end <= span.end);
    const title = quoting.map((span) => columns[span.column].name).join(", ");
    paragraph.append(quoting.length > 0 ? Object.assign(make("mark", "", piece), { title }) : piece);
  });
  return paragraph;
}

/**
 * @param {Cell} cell
 * @param {Column} column
 * @param {() => void} onEdit
 */
function showCell(cell, column, onEdit) {
  const isChoice = column.options.length > 0 && column.options.includes(cell.json ?? column.options[0]);
  const editor = isChoice ? make("select") : Object.assign(make("textarea"), { rows: 1 });
  const fill = () => {
    const json = current(cell);
    if (editor instanceof HTMLSelectElement) {
      // A long list is filled in only once it is looked at.
      const options = document.activeElement === editor ? column.options : json === null ? [] : [json];
      editor.replaceChildren(...options.map((option) => new Option(readable(option), option)));
      editor.value = json ?? "";
    } else {
      editor.value = json === "null" ? "" : column.isText ? readable(json) : (json ?? "");
      editor.placeholder = json === null ? "" : "null";
    }
  };
  /** @param {string} json */
  const correct = (json) => {
    cell.corrected = json;
    onEdit();
  };
  fill();
  editor.setAttribute("aria-label", column.name);
  editor.addEventListener("focus", fill);
  editor.addEventListener("input", () => correct(isChoice ? editor.value : typed(editor.value, column)));

  /**
   * @param {string} json
   * @param {string} label
   */
  const offer = (json, label) => {
    const button = Object.assign(make("button", "", label), { type: "button" });
    button.addEventListener("click", () => (correct(json), fill()));
    return button;
  };
  const share = make("span", cell.probability < 0.5 ? "share doubt" : "share", percent(cell.probability));
  const element = make("div", "cell", make("span", "", column.name), editor, share);
  const rivals = cell.runnersUp.filter(([, probability]) => probability >= 0.005);
  const offers = rivals.map(([json, probability]) => offer(json, `${readable(json)} ${percent(probability)}`));
  if (offers.length > 0) element.append(make("div", "aside", ...offers));
  if (cell.isWrong && cell.expected !== null) {
    element.append(make("div", "aside wrong", "Label: ", offer(cell.expected, readable(cell.expected))));
  }
  return element;
}

/**
 * The JSON for what a reviewer has typed.
 * @param {string} text
 * @param {Column} column
 */
function typed(text, column) {
  if (text.trim() === "") return "null";
  try {
    JSON.parse(text);
    if (!column.isText) return text.replace(/[\r\n]/g, " ");
  } catch {
    // It is text, then. If the schema wants none, molde says so when it reads the file.
  }
  return JSON.stringify(text);
}

// Saving

function showSave() {
  const count = rows.filter((row) => row.isChecked).length;
  save.textContent = `Save ${count} as examples`;
  save.disabled = count === 0;
}

/**
 * The JSON of a value that has these contents under these keys.
 * @param {[string[], string][]} cells
 * @returns {string}
 */
function nest(cells) {
  const whole = cells.find(([keys]) => keys.length === 0);
  if (whole) return whole[1];
  const members = [...new Set(cells.map(([[key]]) => key))].map((key) => {
    const inner = cells.filter(([[first]]) => first === key);
    return `${JSON.stringify(key)}:${nest(inner.map(([keys, json]) => [keys.slice(1), json]))}`;
  });
  return `{${members.join(",")}}`;
}

/** @param {Row} row */
function asExample(row) {
  /** @type {[string[], string][]} */
  const cells = row.cells.flatMap((cell, index) => {
    const json = current(cell);
    return json === null ? [] : [[columns[index].keys, json]];
  });
  const members = new Map([["id", row.id]]);
  row.texts.forEach((text, index) => members.set(names[index], JSON.stringify(text)));
  members.set("expected", nest(cells));
  return `${nest([...members].map(([key, json]) => [[key], json]))}\n`;
}

function download() {
  const examples = rows.filter((row) => row.isChecked).map(asExample);
  const href = URL.createObjectURL(new Blob(examples, { type: "application/jsonl" }));
  Object.assign(make("a"), { href, download: "examples.jsonl" }).click();
  hasUnsavedWork = false;
}

// Scores

/**
 * @param {string[]} headings
 * @param {(string | HTMLElement)[][]} body
 */
function table(headings, body) {
  /** @param {string | HTMLElement} cell */
  const data = (cell) => (typeof cell === "string" ? make("td", "", cell) : cell);
  const top = make("tr", "", ...headings.map((heading) => make("th", "", heading)));
  const lines = body.map(([first, ...rest]) => make("tr", "", make("th", "", first), ...rest.map(data)));
  return make("table", "", top, ...lines);
}

/** @param {Scores} scores */
function showScores({ fields, whole, max_error }) {
  const body = (fields.length > 1 ? [...fields, whole] : fields).map((score) => {
    /** @param {number | null} share */
    const figure = (share) =>
      share === null ? "" : score.measure === "f1" ? share.toFixed(2) : percent(share);
    return [
      score.field,
      score.measure === "f1" ? "F1" : "Accuracy",
      figure(score.score),
      score.interval.map(figure).join(" to "),
      figure(score.plain),
      `${score.accepted?.accepted ?? 0} of ${score.rows}`,
    ];
  });
  const accepted = `Accepted at ${+(100 * max_error).toFixed(2)}% error`;
  const headings = ["Field", "Measure", "Score", "95% interval", "Plain decoding", accepted];
  return make("div", "", make("h2", "", "Scores"), table(headings, body));
}

/**
 * @param {Column} column
 * @param {number} index
 */
function showMatrix(column, index) {
  const cells = rows.map((row) => row.cells[index]).filter((cell) => cell.expected !== null);
  if (column.options.length === 0 || cells.length === 0) return [];
  // Of many classes, those with the most mistakes say the most.
  const mistaken = tally(cells.flatMap((cell) => (cell.isWrong ? [cell.expected, cell.json] : [])));
  const used = new Set([...mistaken, ...tally(cells.map((cell) => cell.expected))].map(([json]) => json));
  const kept = [...used].slice(0, MOST_CLASSES);
  const classes = column.options.filter((option) => kept.includes(option));
  const body = classes.map((expected, number) => {
    const own = cells.filter((cell) => cell.expected === expected);
    const counts = classes.map((given) => {
      const count = own.filter((cell) => cell.json === given).length;
      const element = make("td", given === expected ? "agrees" : "", count > 0 ? `${count}` : "");
      element.style.setProperty("--share", percent(count && 0.1 + (0.4 * count) / own.length));
      return element;
    });
    return [`${number + 1}. ${readable(expected)}`, ...counts];
  });
  const matrix = table(["Label \\ answer", ...classes.map((_, number) => `${number + 1}`)], body);
  matrix.className = "matrix";
  const part = used.size > MOST_CLASSES ? `, for ${MOST_CLASSES} of ${used.size} values` : "";
  return [make("div", "", make("h2", "", `Confusions in ${column.name}${part}`), matrix)];
}

/** @param {Scores} scores */
function showCurve({ whole, max_error }) {
  let errors = 0;
  const rates = [...byDoubt].reverse().map((row, index) => {
    errors += Number(row.cells.some((cell) => cell.isWrong));
    return errors / (index + 1);
  });
  const highest = rates.slice(rates.length / 10).reduce((a, b) => Math.max(a, b), max_error);
  const top = Math.min(1, Math.ceil(5 * highest + 0.01) / 5);
  /** @type {(share: number) => number} */
  const x = (share) => 45 + 360 * share;
  /** @type {(rate: number) => number} */
  const y = (rate) => 190 - 180 * Math.min(1, rate / top);
  /** @type {(tag: string, attributes: Record<string, string | number>, text?: string) => SVGElement} */
  const shape = (tag, attributes, text = "") => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, content] of Object.entries(attributes)) element.setAttribute(name, `${content}`);
    element.append(text);
    return element;
  };
  /** @type {(rate: number, className?: string) => SVGElement} */
  const level = (rate, className = "") =>
    shape("line", { x1: x(0), x2: x(1), y1: y(rate), y2: y(rate), class: className });

  const svg = shape("svg", { viewBox: "0 0 430 232", role: "img", "aria-label": "Error against coverage" });
  for (const step of [0, 0.25, 0.5, 0.75, 1]) {
    svg.append(level(step * top));
    svg.append(shape("text", { x: 38, y: y(step * top) + 4, "text-anchor": "end" }, percent(step * top)));
    svg.append(shape("text", { x: x(step), y: 208, "text-anchor": "middle" }, percent(step)));
  }
  const points = rates.map((rate, index) => `${x((index + 1) / rates.length)},${y(rate)}`);
  svg.append(level(max_error, "limit"), shape("polyline", { points: points.join(" ") }));
  svg.append(shape("text", { x: x(0.5), y: 228, "text-anchor": "middle" }, "Rows accepted, the surest first"));
  if (whole.accepted) {
    const { accepted, errors } = whole.accepted;
    svg.append(shape("circle", { cx: x(accepted / whole.rows), cy: y(errors / accepted), r: 5 }));
  }
  return make("div", "", make("h2", "", "Errors among accepted rows"), svg);
}

// Keys

/**
 * @param {Element | null} from
 * @param {1 | -1} step
 */
function move(from, step) {
  const neighbour = step > 0 ? from?.nextElementSibling : from?.previousElementSibling;
  if (from && !neighbour) {
    if ((step > 0 ? next : previous).disabled) return;
    turnTo(page + step);
  }
  const target = neighbour ?? (from && step < 0 ? list.lastElementChild : list.firstElementChild);
  if (target instanceof HTMLElement) target.focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (!(event.target instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.altKey) return;
  const row = event.target.closest("article");
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    Escape: () => (row ? row.focus() : move(null, 1)),
    j: () => move(row, 1),
    k: () => move(row, -1),
    e: () => /** @type {HTMLElement | null | undefined} */ (row?.querySelector("select, textarea"))?.focus(),
    s: () => save.click(),
    "/": () => search.focus(),
    Enter: event.target === row ? () => (row?.querySelector("input")?.click(), move(row, 1)) : undefined,
  };
  const isTyping = event.target.matches("textarea, select, input[type=search]");
  const action = isTyping && event.key !== "Escape" ? undefined : actions[event.key];
  if (action) event.preventDefault();
  action?.();
}

const toReview = rows.filter((row) => row.review).length;
const remarks = [
  `${rows.length} ${rows.length === 1 ? "row" : "rows"}`,
  ...(rows.some((row) => row.review !== null) ? [`${toReview} marked for review`] : []),
  ...(scores?.skipped ? [`${scores.skipped} more were learnt from, and are not scored`] : []),
];
find("overview", HTMLElement).textContent = remarks.join(" · ");
if (scores) {
  const section = find("scores", HTMLElement);
  section.append(showScores(scores), showCurve(scores), ...columns.flatMap(showMatrix));
  section.hidden = false;
}
for (const [label] of kinds) kind.add(new Option(label));
for (const [label] of values) value.add(new Option(label));
find("filters", HTMLFormElement).addEventListener("input", filter);
find("filters", HTMLFormElement).addEventListener("submit", (event) => event.preventDefault());
previous.addEventListener("click", () => (turnTo(page - 1), move(null, 1)));
next.addEventListener("click", () => (turnTo(page + 1), move(null, 1)));
save.addEventListener("click", download);
document.addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => hasUnsavedWork && event.preventDefault());
showSave();
filter();
