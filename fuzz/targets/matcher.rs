//! Fuzzes with [`molde_fuzz::matcher`].
#![no_main]

molde_fuzz::target!(molde_fuzz::matcher::check);
