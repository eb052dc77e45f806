//! The arguments that say how tokens are drawn.

use clap::Args;
use molde::Sampling;

#[derive(Args)]
#[command(next_help_heading = "Sampling")]
pub struct SamplingArgs {
    /// How freely to draw; 0 always takes the likeliest valid token
    #[arg(long, value_name = "T", default_value = "0", value_parser = temperature)]
    temperature: f32,

    /// Draw from the K likeliest tokens
    #[arg(long, value_name = "K")]
    top_k: Option<u32>,

    /// Draw from the likeliest tokens that together have this probability
    #[arg(long, value_name = "P", value_parser = probability)]
    top_p: Option<f32>,

    /// Draw from the tokens that are at least this fraction as likely as the best
    #[arg(long, value_name = "P", value_parser = probability)]
    min_p: Option<f32>,

    /// Make the draws repeatable
    #[arg(long)]
    seed: Option<u64>,
}

impl SamplingArgs {
    pub fn sampling(&self) -> Sampling {
        let SamplingArgs { temperature, top_k, top_p, min_p, seed } = *self;
        let mut sampling = Sampling::default().with_temperature(temperature);
        (sampling.top_k, sampling.top_p) = (top_k, top_p);
        (sampling.min_p, sampling.seed) = (min_p, seed);
        sampling
    }
}

fn temperature(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|t| (0.0..=f32::MAX).contains(t)).ok_or("expected a number, 0 or more")
}

fn probability(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|p| (0.0..=1.0).contains(p)).ok_or("expected a number from 0 to 1")
}
