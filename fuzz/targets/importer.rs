//! Fuzzes with [`molde_fuzz::importer`].
#![no_main]

molde_fuzz::target!(molde_fuzz::importer::check);
