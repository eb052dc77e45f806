//! Fuzzes with [`molde_fuzz::schema`].
#![no_main]

molde_fuzz::target!(molde_fuzz::schema::check);
