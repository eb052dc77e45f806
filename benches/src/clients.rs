//! Several clients that share a list of work.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Result, anyhow};

/// The answer to each question, in order. Each client asks the next open one as soon as it has its
/// last answer.
pub(crate) fn ask_all<Q: Sync, A: Send>(
    questions: &[Q],
    clients: usize,
    ask: impl Fn(&Q) -> Result<A> + Sync,
) -> Result<Vec<A>> {
    let next = AtomicUsize::new(0);
    let client = || -> Result<Vec<_>> {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let open = indices.take_while(|&index| index < questions.len());
        open.map(|index| Ok((index, ask(&questions[index])?))).collect()
    };
    let mut answers = Vec::new();
    thread::scope(|scope| {
        let running: Vec<_> = (0..clients).map(|_| scope.spawn(client)).collect();
        running.into_iter().try_for_each(|client| {
            answers.extend(client.join().map_err(|_| anyhow!("a client panicked"))??);
            anyhow::Ok(())
        })
    })?;
    answers.sort_by_key(|(index, _)| *index);
    Ok(answers.into_iter().map(|(_, answer)| answer).collect())
}
