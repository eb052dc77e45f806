//! Rows of text in columns.

use std::io::{self, Write};

pub fn print<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = Vec::from_iter((0..COLUMNS).map(|column| width(column).unwrap_or(0)));
    for row in rows {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        writeln!(io::stdout(), "{}", String::from_iter(cells).trim_end())?;
    }
    Ok(())
}
