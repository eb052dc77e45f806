//! Fuzzes with [`molde_fuzz::pattern`].
#![no_main]

molde_fuzz::target!(molde_fuzz::pattern::check);
