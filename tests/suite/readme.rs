//! Runs the README's quick start as a new user would, and checks the links in the docs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cordon_tests::tempfile::TempDir;
use cordon_tests::{Node, get_binary_path};

fn get_repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn the_quick_start_prints_what_the_readme_shows() {
    let home = TempDir::new().unwrap();
    let model_directory =
        cordon_embed::Embedder::load(None).and_then(|_| cordon_embed::resolve_model_directory(None)).unwrap();
    let build_shell_command = |line: &str| {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", line]).current_dir(home.path()).env_clear().env("HOME", home.path());
        command.env("PATH", get_binary_path().parent().unwrap()).env("CORDON_MODEL_DIR", &model_directory);
        command
    };
    let mut server = Node::spawn(build_shell_command("exec cordon serve"), home.path().join("log"));
    server.wait_until_ready();

    let readme = fs::read_to_string(get_repository_root().join("README.md")).unwrap();
    let session = readme.split("```console\n").nth(1).unwrap().split("```").next().unwrap();
    let (mut stdout, mut lines_checked) = (String::new(), 0);
    for line in session.lines() {
        if let Some(command_line) = line.strip_prefix("$ ") {
            let output = build_shell_command(command_line).output().unwrap();
            assert!(output.status.success(), "{command_line}: {}", String::from_utf8_lossy(&output.stderr));
            stdout = String::from_utf8(output.stdout).unwrap();
        } else {
            assert!(stdout.contains(line.trim()), "expected {line:?} in {stdout:?}");
            lines_checked += 1;
        }
    }
    assert!(lines_checked > 0);
}

#[test]
fn every_relative_link_in_the_docs_resolves() {
    let pages = fs::read_dir(get_repository_root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([get_repository_root().join("README.md")])
    {
        let text = fs::read_to_string(&page).unwrap();
        for target in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(
                target.contains("://") || page.with_file_name(target).exists() || target.is_empty(),
                "{page:?}: {target}"
            );
        }
    }
}
