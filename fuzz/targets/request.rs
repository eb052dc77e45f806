//! Fuzzes with [`molde_fuzz::request`].
#![no_main]

molde_fuzz::target!(molde_fuzz::request::check);
