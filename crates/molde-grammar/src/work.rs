//! A budget of work for the matcher, so that no schema can hold a thread for long.
//!
//! What is left is a counter of the thread, which spares every function of the machine a parameter.
//! Once it runs out, steps fail and searches give up. Their answers then mean nothing: no cache
//! keeps one, and the caller gets an error in its place.

use std::cell::Cell;

use crate::MatchError;

/// The work that one call of a [`Matcher`](crate::Matcher) may do: a few tenths of a second. A unit
/// stands for about 20 nanoseconds.
pub const WORK_PER_CALL: u64 = 16_000_000;

thread_local! {
    /// Below zero once the budget has run out.
    static LEFT: Cell<i64> = const { Cell::new(i64::MAX) };
}

/// Runs `calls`, whose calls of matchers may together do so much `work`.
///
/// Past that, each call fails at once or gives an answer that is too cautious, and this gives
/// [`MatchError::OverBudget`]. An inner budget draws on the one around it.
///
/// ```
/// use molde_grammar::{Grammar, MatchError, Matcher, Schema, Vocabulary, within_budget};
///
/// let schema = Schema::compile(&serde_json::json!({ "type": "array", "minItems": 500 }))?;
/// let matcher = Matcher::new(&Grammar::json(&schema), &Vocabulary::bytes());
/// assert!(within_budget(1_000_000, || matcher.completion())?.is_some());
/// assert_eq!(within_budget(100, || matcher.completion()), Err(MatchError::OverBudget));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[inline]
pub fn within_budget<T>(work: u64, calls: impl FnOnce() -> T) -> Result<T, MatchError> {
    let given = LEFT.get().min(work.try_into().unwrap_or(i64::MAX));
    let _rest = HeldBack(LEFT.replace(given) - given);
    let result = calls();
    if has_run_out() { Err(MatchError::OverBudget) } else { Ok(result) }
}

/// The part of the outer budget that an inner one was not given. It returns even after a panic.
struct HeldBack(i64);

impl Drop for HeldBack {
    #[inline]
    fn drop(&mut self) {
        LEFT.set(LEFT.get() + self.0);
    }
}

/// Runs one call of a matcher.
#[inline]
pub(crate) fn call<T>(call: impl FnOnce() -> T) -> Result<T, MatchError> {
    within_budget(WORK_PER_CALL, call)
}

/// Runs a search that only saves time, on a part of what is left, so that it can never be the
/// reason why a budget runs out.
pub(crate) fn shortcut<T>(search: impl FnOnce() -> T) -> Result<T, MatchError> {
    within_budget(WORK_PER_CALL.min(LEFT.get().max(0) as u64) / 8, search)
}

/// Runs `work` to its end even if the budget runs out meanwhile, and charges for it afterwards.
pub(crate) fn on_credit<T>(work: impl FnOnce() -> T) -> T {
    const CREDIT: i64 = 1 << 40;
    let _debt = HeldBack(LEFT.replace(CREDIT) - CREDIT);
    work()
}

/// Charges for work that is done in any case.
#[inline]
pub(crate) fn charge(work: usize) {
    LEFT.set(LEFT.get() - work as i64);
}

/// Charges for work, which must be left undone after `None`.
#[inline]
pub(crate) fn spend(work: usize) -> Option<()> {
    charge(work);
    (!has_run_out()).then_some(())
}

#[inline]
pub(crate) fn has_run_out() -> bool {
    LEFT.get() < 0
}
