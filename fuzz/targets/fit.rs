//! Fuzzes with [`molde_fuzz::fit`].
#![no_main]

molde_fuzz::target!(molde_fuzz::fit::check);
