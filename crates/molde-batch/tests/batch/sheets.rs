//! Sheets beside their input, and workbooks. `tests/sdk/test_files.py` has other programs' files.

use std::fs::File;
use std::io::Write;

use molde_engine::Format;
use rust_xlsxwriter::{ExcelDateTime, Workbook};
use serde_json::json;
use zip::write::SimpleFileOptions;

use crate::support::{ECHOING, QUOTING, Setup};

#[test]
fn a_sheet_keeps_the_input_s_columns_separator_and_ids() {
    let mut setup = Setup::new("t.csv", "ID;error;text;sum\n007;=1+1;a, b;-1,50\n8;x\n");
    setup.output = "out.csv";
    setup.run(&QUOTING).unwrap();
    let rows = setup.sheet(b';');
    assert_eq!(rows[0], ["ID", "error", "text", "sum", "stop_reason", "value", "molde.error"]);
    assert_eq!(rows[1], ["007", "'=1+1", "a, b", "-1,50", "end_turn", "a, b", ""]);
    assert_eq!(rows[2][..4], ["8", "x", "", ""]);

    setup.write("t.csv", "ID;error;text;sum\n9;;a, b;3\n");
    assert_eq!(setup.run(&QUOTING).unwrap().resumed, 1);
    assert_eq!(setup.sheet(b';')[1], ["9", "", "a, b", "3", "end_turn", "a, b"]);
}

#[test]
fn an_array_can_have_a_row_for_each_item() {
    let values = [
        r#"{"no": 1, "lines": [{"sku": "a", "n": 2}, {"sku": "b", "n": 3}]}"#,
        r#"{"no": 2, "lines": []}"#,
    ];
    let line = json!({ "type": "object", "properties": { "sku": {}, "n": { "enum": [1, 2] } } });
    let schema = json!({ "properties": { "no": {}, "lines": { "type": "array", "items": line } } });
    let mut setup = Setup::new("t.txt", values.join("\n"));
    (setup.output, setup.request.format) = ("out.csv", Some(Format::new(schema)));
    let refusal = setup.open().unwrap().with_explode("no").unwrap_err().to_string();
    assert!(refusal.contains("its arrays are: lines"), "{refusal}");
    setup.request.confidence = true;
    setup.open().unwrap().with_explode("lines").unwrap().run(&ECHOING, |_| {}).unwrap();

    let rows = setup.sheet(b',');
    let column = |name: &str| {
        let at = rows[0].iter().position(|it| it == name).expect(name);
        Vec::from_iter(rows[1..].iter().map(|row| &row[at][..row[at].len().min(3)]))
    };
    assert_eq!([column("id"), column("item")], [["1", "1", "2"], ["1", "2", ""]]);
    assert_eq!([column("value.no"), column("value.lines.sku")], [["1", "1", "2"], ["a", "b", ""]]);
    assert_eq!(column("probability.lines.n"), ["1.0", "0.5", ""]);
}

fn with_workbook(fill: impl FnOnce(&mut Workbook)) -> Setup {
    let mut workbook = Workbook::new();
    fill(&mut workbook);
    Setup::new("t.xlsx", workbook.save_to_buffer().unwrap())
}

#[test]
fn a_workbook_s_cells_are_read_as_they_are_shown() {
    let setup = with_workbook(|workbook| {
        let formatted = |code| rust_xlsxwriter::Format::new().set_num_format(code);
        workbook.add_worksheet().write(0, 0, "Notes").unwrap();
        let sheet = workbook.add_worksheet();
        sheet.write(0, 1, "Tickets of May").unwrap().write_row(2, 1, ["id", "Text"]).unwrap();
        sheet.write_row(3, 1, ["007", "two \"lines\",\nsaid"]).unwrap();
        sheet
            .write_with_format(5, 1, 42, &formatted("00000"))
            .unwrap()
            .write(5, 2, 0.1 + 0.2)
            .unwrap();
        let day = ExcelDateTime::from_ymd(2026, 5, 1).unwrap();
        sheet.write(6, 1, 123_456_789_012_345.0).unwrap();
        sheet.write_with_format(6, 2, day, &formatted("dd/mm/yy")).unwrap();
    });
    setup.run(&QUOTING).unwrap();
    let found = Vec::from_iter(setup.lines().iter().map(|it| json!([it["id"], it["value"]])));
    let expected =
        [["007", "two \"lines\",\nsaid"], ["00042", "0.3"], ["123456789012345", "2026-05-01"]];
    assert_eq!(json!(found), json!(expected));
}

#[test]
fn times_and_durations_keep_their_values() {
    let cells = [
        (46_143.999_999_965, "yyyy-mm-dd hh:mm"),
        (1.253_472_222_2, "[h]:mm"),
        (-0.0625, "[h]:mm"),
        (0.5, "hh:mm"),
    ];
    let setup = with_workbook(|workbook| {
        let sheet = workbook.add_worksheet().write(0, 0, "text").unwrap();
        for (row, (serial, code)) in (1..).zip(cells) {
            let format = rust_xlsxwriter::Format::new().set_num_format(code);
            sheet.write_with_format(row, 0, serial, &format).unwrap();
        }
    });
    setup.run(&QUOTING).unwrap();
    let found = Vec::from_iter(setup.lines().iter().map(|it| it["value"].clone()));
    assert_eq!(found, ["2026-05-01 23:59:59.997", "30:05:00", "-01:30:00", "12:00:00"]);
}

#[test]
fn a_doubt_between_sheets_is_the_user_s_to_settle() {
    let mut setup = with_workbook(|workbook| {
        for name in ["May", "June"] {
            workbook
                .add_worksheet()
                .set_name(name)
                .unwrap()
                .write_column(0, 0, ["text", name])
                .unwrap();
        }
    });
    setup.is_refused("two sheets", &["\"May\", \"June\"", "--sheet"]);
    setup.input.sheet = Some("July".into());
    setup.is_refused("no such sheet", &["the sheets are: \"May\", \"June\""]);
    setup.input.sheet = Some("june".into());
    setup.run(&QUOTING).unwrap();
    assert_eq!(setup.lines()[0]["value"], "June");
}

#[test]
fn a_workbook_that_molde_wrote_reads_back_unchanged() {
    let texts = ["007", "=1+1", "12345678901234567890", "1e5", "1.50", "12", "a\u{1}_x0041_ b"];
    let rows = texts.map(|text| json!({ "id": text, "text": text }).to_string());
    let mut first = Setup::new("t.jsonl", rows.join("\n"));
    first.output = "out.xlsx";
    first.run(&QUOTING).unwrap();
    let second = Setup::within(first.folder.clone(), "out.xlsx").prompt("{value}");
    second.run(&QUOTING).unwrap();
    let found = Vec::from_iter(second.lines().iter().map(|it| json!([it["id"], it["value"]])));
    assert_eq!(json!(found), json!(texts.map(|text| [text, text])));
}

#[test]
fn a_workbook_that_expands_too_far_is_refused() {
    // One long text in many cells, and one far cell that widens many rows.
    let text = "x".repeat(32_000);
    let repeated = with_workbook(|workbook| {
        let sheet = workbook.add_worksheet();
        sheet.write_row(0, 0, vec![text; 600]).unwrap();
    });
    repeated.is_refused("one text in many cells", &["row 1", "16 MiB"]);
    let wide = with_workbook(|workbook| {
        let sheet = workbook.add_worksheet();
        sheet.write(0, 16_383, "far").unwrap().write_column(0, 0, vec!["text"; 20_000]).unwrap();
    });
    wide.is_refused("a far cell", &["1 GiB"]);

    let stated = Setup::new("t.xlsx", "");
    let path = stated.folder.join("t.xlsx");
    let mut archive = zip::ZipWriter::new(File::create(&path).unwrap());
    archive.start_file("xl/workbook.xml", SimpleFileOptions::default()).unwrap();
    archive.write_all(b"<workbook/>").unwrap();
    archive.finish().unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    let directory = bytes.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    bytes[directory + 24..][..4].copy_from_slice(&(2_u32 << 30).to_le_bytes());
    stated.write("t.xlsx", bytes);
    stated.is_refused("a stated size", &["1 GiB"]);
}
