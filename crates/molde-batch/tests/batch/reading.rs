use molde_batch::{Layout, Quoting};
use serde_json::{Value, json};

use crate::support::{QUOTING, Setup};

const CLEAN: &str = "id,text\na,\"Olá, \"\"Zé\"\"\n\nbye; now\"\nb,5\" disk\n";

/// Each record's id with its prompt, or with `!` and its error.
fn read(setup: &Setup) -> Value {
    setup.run(&QUOTING).unwrap_or_else(|error| panic!("{error}"));
    let pair = |line: &Value| match line["error"].as_str() {
        Some(error) => json!([line["id"], format!("!{}", error.split(';').next().unwrap())]),
        None => json!([line["id"], line["value"]]),
    };
    setup.lines().iter().map(pair).collect()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let with = |separator: &str| {
        let quoted = "\"Olá, \"\"Zé\"\"\n\nbye; now\"";
        format!("id{separator}text\na{separator}{quoted}\nb{separator}5\" disk\n")
    };
    let excel = format!("\u{feff}{}", with("\t").replace('\n', "\r\n"));
    let cases: Vec<(&str, &str, Vec<u8>)> = vec![
        ("clean", "t.csv", CLEAN.into()),
        ("a byte-order mark", "t.CSV", format!("\u{feff}{CLEAN}").into()),
        ("CRLF", "t.csv", CLEAN.replace('\n', "\r\n").into()),
        ("CR", "t.csv", CLEAN.replace('\n', "\r").into()),
        ("no last line end", "t.csv", CLEAN.trim_end().into()),
        ("semicolons", "t.csv", with(";").into()),
        ("bars", "t.csv", with("|").into()),
        ("tabs", "t.tsv", with("\t").into()),
        ("spaces around separators", "t.csv", with(" , ").into()),
        ("Excel's Unicode text", "t.txt", utf16(&excel, u16::to_le_bytes)),
        ("big-endian", "t.csv", utf16(&excel, u16::to_be_bytes)),
        ("a hint for Excel", "t.csv", format!("sep=;\n{}", with(";")).into()),
        ("a title", "t.csv", format!("Tickets,\n,\n{CLEAN}").into()),
        ("a title that is a column's name", "t.csv", format!("Text\n\n{CLEAN}").into()),
        ("remarks", "t.csv", format!("# From: a, b, c\n{CLEAN}").into()),
        ("case and spaces", "t.csv", CLEAN.replace("id,text", " ID ,TEXT ").into()),
        ("empty rows", "t.csv", (CLEAN.replace("\nb,", "\n\n,\n  \nb,") + ",\n\n").into()),
        ("two files joined", "t.csv", CLEAN.replace("\nb,", "\n\u{feff}id,text\nb,").into()),
        ("a no-break space", "t.csv", CLEAN.replace(" disk", "\u{a0}disk").into()),
        ("separate accents", "t.csv", CLEAN.replace('á', "a\u{301}").into()),
    ];
    let expected = json!([["a", "Olá, \"Zé\"\n\nbye; now"], ["b", "5\" disk"]]);
    for (why, name, content) in cases {
        assert_eq!(read(&Setup::new(name, content)), expected, "{why}");
    }
}

#[test]
fn each_layout_gives_its_records() {
    let cells = "!line 2: the header has 2 cells and this row has 3";
    for (name, content, template, expected) in [
        ("t.csv", "text\nHi, you\n\"a\nb\"", "{text}", json!([[1, "Hi, you"], [2, "a\nb"]])),
        ("t.csv", "#,Full Name,b\n7,Ana,\n", "{full_name}/{b}/{#}", json!([[1, "Ana//7"]])),
        ("t.txt", "id;body\n1;x\n", "{body}", json!([["1", "x"]])),
        ("t.csv", "Text,text\nA,a\n", "{text}{Text}", json!([[1, "aA"]])),
        ("t.csv", "id,text\n,{text}\n007,x\n", "{text}", json!([[1, "{text}"], ["007", "x"]])),
        (
            "t.csv",
            "text\nAnn\n\nBob\ntext\n",
            "{text}",
            json!([[1, "Ann"], [3, "Bob"], [4, "text"]]),
        ),
        ("t.csv", "a,text\n,\"x\ny\"\na,text\n,\n,z\n", "{text}", json!([[1, "x\ny"], [4, "z"]])),
        ("t.csv", "Descrição,Ecrã 15\"\nx,y\n", "{descricao}{ecra 15\"}", json!([[1, "xy"]])),
        (
            "t.jsonl",
            "{\"text\":\"a\"}\n{\"id\":\"x\",\"text\":\"b\"}\n\n{\"id\":null,\"text\":\"c\"}",
            "{text}",
            json!([[1, "a"], ["x", "b"], [4, "c"]]),
        ),
        ("t.csv", "id,text\na,x,y\nb,z\n", "{text}", json!([["a", cells], ["b", "z"]])),
        (
            "t.csv",
            "id;text\na;\"Hi\" he said\nb; \nc;x\0\nd;z\n",
            "{text}",
            json!([
                ["a", "!line 2: text follows a closing quote"],
                ["b", "!line 3: there is no text to put in the prompt"],
                ["c", "!line 4: it has NUL characters"],
                ["d", "z"]
            ]),
        ),
        ("t.txt", "a, text\r\n\r\n\"b\tc\r\n", "{text}", json!([[1, "a, text"], [3, "\"b\tc"]])),
        (
            "t.jsonl",
            "{\"ID\": 12345678901234567890123, \"a\": {\"b\": [1.50]}, \"c\": null}\n",
            "{a.b}{c}",
            serde_json::from_str(r#"[[12345678901234567890123, "[1.50]"]]"#).unwrap(),
        ),
        (
            "t.jsonl",
            r#"{"a": {"b": "x"}}
{"a": {"b": 1, "b": 2}}
7"#,
            "{a.b}",
            json!([
                [1, "x"],
                [
                    2,
                    "!line 2: ambiguous JSON: the key \"b\" appears twice in one object at column 18"
                ],
                [3, "!line 3: it is not a JSON object"]
            ]),
        ),
        (
            "t.jsonl",
            "{\"text\":\"a\"}\n\n{\"text\"\n{\"id\":9}\n{\"text\":\"b\",\"text\":\"c\"}\n",
            "{text}",
            json!([
                [1, "a"],
                [3, "!line 3: not valid JSON: EOF while parsing an object at column 7"],
                [9, "!line 4: there is no field \"text\""],
                [
                    5,
                    "!line 5: ambiguous JSON: the key \"text\" appears twice in one object at column 18"
                ]
            ]),
        ),
    ] {
        assert_eq!(read(&Setup::new(name, content).prompt(template)), expected, "{content:?}");
    }
}

#[test]
fn options_name_the_id_the_layout_and_the_encoding() {
    let mut setup = Setup::new("export", b"id;Ticket No;text\n1;T-1;caf\xe9\n");
    setup.is_refused("no extension", &["--input-format"]);
    setup.input.layout = Some(Layout::Table);
    setup.is_refused("an old encoding", &["line 2", "not UTF-8", "--encoding"]);
    setup.input.encoding = "shift_jis".parse().ok();
    setup.is_refused("the wrong encoding", &["line 2", "not Shift_JIS"]);
    setup.input.encoding = "windows-1252".parse().ok();
    setup.input.id = Some("number".into());
    setup.is_refused("no such id", &["no column \"number\"", "\"Ticket No\""]);
    setup.input.id = Some("ticket_no".into());
    assert_eq!(read(&setup), json!([["T-1", "café"]]));
}

#[test]
fn a_folder_gives_a_record_for_each_file() {
    let mut setup = Setup::new("mail/b.txt", "one  \r\ntwo\r\n").prompt("{file}: {text}");
    setup.write("mail/a/deep.eml", utf16("\u{feff}três", u16::to_le_bytes));
    setup.write("mail/d.txt", "\n");
    setup.write("mail/c.png", b"\x89PNG");
    for clutter in ["mail/.DS_Store", "mail/.git/x", "mail/Thumbs.db"] {
        setup.write(clutter, "x");
    }
    setup.input.path = setup.folder.join("mail");
    let expected = json!([
        ["a/deep.eml", "a/deep.eml: três"],
        ["b.txt", "b.txt: one\ntwo"],
        ["c.png", "!c.png: line 1: it is not UTF-8 text"],
        ["d.txt", "!d.txt: there is no text to put in the prompt"]
    ]);
    assert_eq!(read(&setup), expected);
    setup.output = "mail/a/out.jsonl";
    setup.is_refused("results among the records", &["outside the input folder"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_stays_inside_itself_and_tells_its_files_apart() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    let mut setup = Setup::new("private/secret.txt", "secret");
    setup.write("mail/a.txt", "mail");
    setup.input.path = setup.folder.join("mail");
    for (link, target) in [("b", "a.txt"), ("c", "../private/secret.txt"), ("d", "../private")] {
        symlink(target, setup.input.path.join(link)).unwrap();
    }
    for name in [b"e\xe8", b"e\xe9"] {
        std::fs::write(setup.input.path.join(OsStr::from_bytes(name)), "odd").unwrap();
    }
    let leads_out =
        |name: &str| json!([name, format!("!{name}: it is a link that leads out of the folder")]);
    let expected = json!([
        ["a.txt", "mail"],
        ["b", "mail"],
        leads_out("c"),
        leads_out("d"),
        ["e\\xe8", "odd"],
        ["e\\xe9", "odd"]
    ]);
    assert_eq!(read(&setup), expected);
}

#[test]
fn a_table_with_tabs_may_have_no_quoting() {
    for (rows, as_text) in [
        (
            "1\t\"Great product\n2\tbad\n3\t15\"\n",
            json!([["1", "\"Great product"], ["2", "bad"], ["3", "15\""]]),
        ),
        ("1\t\"Hello\" she said\n", json!([["1", "\"Hello\" she said"]])),
        ("1\t\"Open\n2\tx\n", json!([["1", "\"Open"], ["2", "x"]])),
    ] {
        let mut setup = Setup::new("t.tsv", format!("id\ttext\n{rows}"));
        setup.is_refused(rows, &["line 2", "--quoting none", "--quoting cells"]);
        setup.input.quoting = Some(Quoting::None);
        assert_eq!(read(&setup), as_text);
    }
    let mut setup = Setup::new("t.tsv", "id\ttext\n1\t\"a\n2\tb\"\n");
    setup.input.quoting = Some(Quoting::Cells);
    assert_eq!(read(&setup), json!([["1", "a\n2\tb"]]));
}

#[test]
fn a_row_of_one_column_is_not_taken_for_the_header() {
    let mut setup = Setup::new("t.csv", "comment\nfirst\nText\nlast\n");
    setup.is_refused("a row or a header", &["line 3", "\"comment\"", "--header-line 3"]);
    setup.input.header_line = Some(3);
    assert_eq!(read(&setup), json!([[1, "last"]]));
}

#[test]
fn a_doubtful_file_is_refused_before_anything_is_written() {
    let late = format!("id,text\n{}", "a,b\n".repeat(500));
    let open_for_ever = format!("id,text\na,\"{}", format!("{}\n", "x".repeat(999)).repeat(17_000));
    let cases: Vec<(&str, Vec<u8>, &[&str])> = vec![
        (
            "t.csv",
            "id;body\n1;a, b, c\n".into(),
            &["line 1", "no column \"text\"", "\"id\", \"body\""],
        ),
        ("t.csv", "Report\nid,body\n1,x\n".into(), &["line 2", "\"id\", \"body\""]),
        ("t.csv", "body\nHi, you\nBye\n".into(), &["are: \"body\""]),
        ("t.csv", "id,kind\n1,image\n2,text\n3,image\n".into(), &["\"id\", \"kind\""]),
        ("t.csv", "id;body\n1;some, text\n2;x\n".into(), &["\"id\", \"body\""]),
        ("t.csv", "Text,TEXT\na,b\n".into(), &["ambiguous"]),
        ("t.csv", "id,text\na,\"x\nb,y\n".into(), &["line 2", "nothing closes it"]),
        ("t.csv", "id,text\na,\"x\nb,\"y\"\n".into(), &["line 2", "nothing closes it"]),
        ("t.csv", open_for_ever.into(), &["line 2", "16 MiB"]),
        ("t.csv", [late.as_bytes(), b"z,caf\xe9\n"].concat(), &["line 502", "not UTF-8"]),
        ("t.csv", utf16("id,text\na,b\n", u16::to_le_bytes), &["NUL", "UTF-16"]),
        ("t.csv", "id,text\n".into(), &["no records"]),
        ("t.csv", "\n\n".into(), &["empty"]),
        ("t.txt", "id\tbody\n1\tx\n".into(), &["\"id\", \"body\"", "--input-format lines"]),
        ("t.xlsx", "PK".into(), &["cannot be read as a workbook"]),
        ("t.json", "[\n{\"text\": \"a\"}\n]".into(), &["JSON array"]),
        ("t.jsonl", "{\"id\": 1, \"body\": 2}".into(), &["no field \"text\"", "\"id\", \"body\""]),
        ("t.txt", vec![b'x'; (16 << 20) + 1], &["line 1", "16 MiB"]),
    ];
    for (name, content, parts) in cases {
        let setup = Setup::new(name, &content);
        setup.is_refused(&String::from_utf8_lossy(&content[..content.len().min(40)]), parts);
        assert_eq!(setup.folder.read_dir().unwrap().count(), 1, "{parts:?}");
    }
}
