//! Import formats and their common variants. Parsing happens in the client, so one deployment is enough.

use cordon_tests::*;

use super::{CliFixture, list_originals};

fn create_alice() -> Caller {
    Deployment::get_shared(DeploymentKind::Embedded).create_tenant().create_person("alice")
}

/// Imports `files`, and returns the title, content, tags and date of each memory.
fn import_files(files: &[(&str, &str)], arguments: &[&str]) -> Value {
    let alice = create_alice();
    let cli = CliFixture::with_token(&alice);
    files.iter().for_each(|(name, text)| cli.write_file(name, text));
    cli.run(&[&["import"], arguments].concat()).expect_success();
    let summarize = |memory: &Value| {
        json!([
            memory["title"],
            memory["content"],
            memory["tags"],
            memory["occurred_at"].as_str().map(|timestamp| &timestamp[..10])
        ])
    };
    list_originals(&alice).iter().map(summarize).collect()
}

#[test]
fn every_variant_of_a_table_imports_the_same_memories() {
    let canonical_csv =
        "title,content,tags,date\nCafé,\"Noon, on\nFridays\",\"a,b\",2026-01-31\nRetro,Short,,2026-02-17\n";
    let encode_utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let json = r#"{"title":"Café","content":"Noon, on\nFridays","tags":["a","b"],"occurred_at":"2026-01-31"}
        {"Title":"Retro","text":"Short","tags":null,"date":"2026-02-17 05:30:00+05:30","id":7}"#;
    let variants: Vec<(&str, Vec<u8>)> = vec![
        ("bom.csv", format!("\u{feff}{}", canonical_csv.replace('\n', "\r\n")).into()),
        ("mac.CSV", canonical_csv.replace('\n', "\r").into()),
        ("wide.csv", encode_utf16(canonical_csv)),
        ("titled.csv", format!("Notes\n\n{canonical_csv},,,\n\n").into()),
        ("fenced.csv", format!("```csv\n{canonical_csv}```").into()),
        (
            "excel.csv",
            "sep=;\nDate ;TITLE;Body;Labels;\n31.01.2026;Café;\"Noon, on\nFridays\";a, b;\n17.02.2026;Retro;Short;;"
                .into(),
        ),
        (
            "tabs.tsv",
            "title\tcontent\ttags\tdate\nCafé\t\"Noon, on\nFridays\"\ta|b\t31 Jan 2026\nRetro\tShort\t\t2/17/2026"
                .into(),
        ),
        ("spaced.csv", "title, tags, date, content\nRetro, \"\", 2026-02-17, \"Short\"".into()),
        ("lines.jsonl", encode_utf16(json)),
        ("list.json", format!("[\n{}\n]", json.replace("}\n", "},\n")).into()),
        ("batch.json", format!("{{\n\"memories\": [{}]}}", json.replace("}\n", "},\n")).into()),
    ];
    let alice = create_alice();
    let cli = CliFixture::with_token(&alice);
    cli.write_file("clean.csv", canonical_csv);
    cli.run(&["import", "clean.csv"]).expect_success();
    assert_eq!(list_originals(&alice)[0]["content"], "Noon, on\nFridays");
    for (name, bytes) in variants {
        cli.write_file(name, bytes);
        assert_eq!(cli.run(&["import", name, "--json"]).parse_json()["imported"], 0, "{name}");
    }
    cli.write_file("old.csv", canonical_csv.chars().map(|character| character as u8).collect::<Vec<_>>());
    cli.run(&["import", "old.csv"]).expect_failure("line 2: this is not UTF-8");
    assert_eq!(
        cli.run(&["import", "old.csv", "--encoding", "windows-1252", "--json"]).parse_json()["already_there"],
        2
    );
}

#[test]
fn a_parse_error_names_its_line_and_cause() {
    let cases = [
        ("a.csv", "content,date\r\n\"x\r\ny\",\r\n\r\nz,01/02/2026\r\n", "line 5: `date` could be day first"),
        ("a.csv", "Export\n\ncontent,date\nx,46053", "line 4: `date` is a number"),
        ("a.csv", "title,content\na,b\nc,d,e\n", "line 3: the header has 2 columns"),
        ("a.csv", "title,content\na,b\nc,\"d\ne,f\n", "line 3: a quote is opened"),
        ("a.csv", "first,second\na,b\n", "found no header"),
        ("a.csv", "content,protect\nx,maybe\n", "line 2: `protect`"),
        ("a.csv", "", "found no memories"),
        ("a.json", "[\n{\"content\":\"x\"},\n{\n\"fact\":\"y\",\"tags\":[\"z\"]}\n]", "line 3: it has no text"),
        ("a.json", "[\n{\"content\":\"x\"},\n{\"content\":", "line 3: this is not valid JSON"),
        ("a.jsonl", "{\"content\":\"x\"}\n\"y\"\n", "line 2: this is not a JSON object"),
        ("a.json", r#"[{"memory":"x","user_id":"a"},{"memory":"y","user_id":"b"}]"#, "--user-id"),
        ("a.md", "---\ntags: [a\n---\nx", "not valid YAML"),
        ("a.txt", "x", "--format"),
    ];
    let alice = create_alice();
    let cli = CliFixture::with_token(&alice);
    for (name, text, expected_error) in cases {
        cli.write_file(name, text);
        cli.run(&["import", name]).expect_failure(expected_error);
    }
    assert!(alice.list_memory_ids().is_empty());
}

#[test]
fn a_markdown_directory_imports_one_memory_per_section() {
    let markdown = "---\ntags:\n  - plan\ndate: 2026-01-15\naudience: workspace\n---\nIntro.\n# Atlas\n## Build\n```\n# make\n```\n## Later\n";
    let files =
        [("v/atlas.md", markdown), ("v/log/2026-03-01.md", "Rain.\r\n"), ("v/.trash/old.md", "Gone."), ("v/a.png", "")];
    let expected = json!([
        ["atlas", "Intro.", ["plan"], "2026-01-15"],
        ["atlas > Build", "```\n# make\n```", ["plan"], "2026-01-15"],
        ["atlas > Later", "", ["plan"], "2026-01-15"],
        ["2026-03-01", "Rain.", [], "2026-03-01"],
    ]);
    assert_eq!(import_files(&files, &["v"]), expected);
}

#[test]
fn exports_of_other_memory_stores_keep_their_dates_and_tags() {
    let mem0 = r#"{"count": 2, "results": [
        {"id": "1", "memory": "Likes tea", "user_id": "a", "categories": ["food"], "metadata": {"n": 1}, "created_at": "2026-01-05T20:30:00.123456-07:00"},
        {"id": "2", "memory": "Likes rum", "user_id": "b"}]}"#;
    let arguments = ["mem0.json", "--user-id", "a"];
    assert_eq!(import_files(&[("mem0.json", mem0)], &arguments), json!([["", "Likes tea", ["food"], "2026-01-06"]]));

    let graph = r#"{"type":"entity","name":"Zoë","entityType":"person","observations":["Speaks French","Rows"]}
{"type":"relation","from":"Zoë","to":"Atlas","relationType":"works_on"}"#;
    let expected = json!([
        ["Zoë", "Speaks French", ["person"], null],
        ["Zoë", "Rows", ["person"], null],
        ["Zoë", "Zoë works on Atlas", ["relation"], null],
    ]);
    assert_eq!(import_files(&[("memory.json", graph)], &["memory.json"]), expected);
}
