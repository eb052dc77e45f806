//! The arguments that say how tokens are drawn.

use clap::Args;
use molde::Sampling;

#[derive(Args)]
#[command(next_help_heading = "Sampling")]
pub struct SamplingArgs {
    /// How freely to draw; 0 always takes the likeliest valid token [default: 0]
    #[arg(long, value_name = "T", value_parser = temperature)]
    temperature: Option<f32>,

    /// Draw from the K likeliest tokens
    #[arg(long, value_name = "K")]
    top_k: Option<u32>,

    /// Draw from the likeliest tokens that together have this probability
    #[arg(long, value_name = "P", value_parser = probability)]
    top_p: Option<f32>,

    /// Draw from the tokens that are at least this fraction as likely as the best
    #[arg(long, value_name = "P", value_parser = probability)]
    min_p: Option<f32>,

    /// Make each token that was chosen before less likely, by this much (-2 to 2)
    #[arg(long, value_name = "X", default_value = "0", value_parser = penalty, allow_negative_numbers = true)]
    presence_penalty: f32,

    /// The same, once for each time that it was chosen (-2 to 2)
    #[arg(long, value_name = "X", default_value = "0", value_parser = penalty, allow_negative_numbers = true)]
    frequency_penalty: f32,

    /// Divide the logits of those tokens by this, such as 1.1
    #[arg(long, value_name = "X", value_parser = factor)]
    repetition_penalty: Option<f32>,

    /// Make the draws repeatable
    #[arg(long)]
    seed: Option<u64>,
}

impl SamplingArgs {
    pub fn sampling(&self) -> Sampling {
        let unset = Sampling::default();
        let mut sampling = self
            .temperature
            .map_or(unset, |it| unset.with_temperature(it))
            .with_presence_penalty(self.presence_penalty)
            .with_frequency_penalty(self.frequency_penalty);
        (sampling.top_k, sampling.top_p, sampling.min_p) = (self.top_k, self.top_p, self.min_p);
        (sampling.repetition_penalty, sampling.seed) = (self.repetition_penalty, self.seed);
        sampling
    }
}

fn temperature(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|t| (0.0..=f32::MAX).contains(t)).ok_or("expected a number, 0 or more")
}

fn penalty(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|x| (-2.0..=2.0).contains(x)).ok_or("expected a number from -2 to 2")
}

fn factor(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|x: &f32| *x > 0.0 && x.is_finite()).ok_or("expected a number above 0")
}

fn probability(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|p| (0.0..=1.0).contains(p)).ok_or("expected a number from 0 to 1")
}
