//! `preflight dream`.

use crate::support::{Files, Folder, Ran, as_people_save};

const SKILL: &str = ".github/skills/tea/SKILL.md";

fn skill(fields: &str, body: &str) -> String {
    format!(
        "---\nname: tea\ndescription: Brews\n{fields}---\nWarm the pot first, and never boil the water twice.\n\n{body}\n"
    )
}

fn workspace(files: Files) -> Folder {
    let repo = Folder::new().init();
    repo.write(&[(SKILL, &skill("", ""))]).commit(files);
    repo
}

fn look(repo: &Folder) -> Ran {
    repo.preflight(&["dream", "--dry-run", "--json"]).exits(0)
}

fn issues(repo: &Folder) -> Vec<String> {
    look(repo).rows("issues", &["type", "file", "line"])
}

#[test]
fn what_only_looks_like_a_broken_link_is_not_one() {
    let body = "[a]({url}) [b](URL) [c](path/to/file.md) [d](mailto:x) [e](~/notes.md) [f](#file:a.md) [g](../../../../issues) [h](/docs/a.md:12)\n\
                [i](../../../docs/a.md#short) [j](SKILL.md?plain=1) a[0][1] [^note]\n\n    [k](gone.md)\n\n[^note]: gone.md\n\n<!-- <img src=\"gone.png\"> -->";
    assert_eq!(
        issues(&workspace(&[
            (SKILL, &skill("", body)),
            ("docs/a.md", "## A long title {#short}\n")
        ])),
        [""; 0]
    );
    let generated = workspace(&[
        (SKILL, &skill("", "[plan](out/plan.md) [x](#nope)")),
        (".gitignore", "out/\n"),
    ]);
    assert_eq!(
        look(&generated).rows("issues", &["severity", "type"]),
        ["info generated", "info fragment"]
    );
}

#[test]
fn references_of_every_kind_are_checked() {
    let repo = workspace(&[
        (
            SKILL,
            &skill(
                "extends: ask\nrequires:\n  - ../../prompts/ask.prompt.md\n  - coffee\n",
                "![a][pot] <img src='cup.png'>\n\n[pot]: pot.png",
            ),
        ),
        (
            ".github/prompts/ask.prompt.md",
            "---\ndescription: Asks\n---\n",
        ),
        (".github/skills/tea/more.md", "[x](gone.md)"),
        (
            ".github/config/a.json",
            "{\n// \".github/comment.md\"\n\"all\": [\".github/**/*.md\", \".github/skills\",\n\".github/gone.md\",],}",
        ),
        (".github/config/b.json", "{"),
        ("AGENTS.md", "[x](gone.md)"),
    ]);
    let expected = [
        ".github/config/a.json 4 .github/gone.md".into(),
        format!("{SKILL} 7 coffee"),
        format!("{SKILL} 11 cup.png"),
        format!("{SKILL} 13 pot.png"),
    ];
    let found = look(&repo)
        .says("is not valid JSON")
        .rows("brokenRefs", &["sourceFile", "line", "target"]);
    assert_eq!((&found[..4], found.len()), (&expected[..], 6));
}

#[test]
fn brand_and_versions_say_when_they_are_not_configured() {
    let repo = workspace(&[
        ("src/a.css", "a {}\nb { color: #0078D4 }"),
        ("src/old/b.css", "#0078d4"),
        ("Cargo.toml", "[package]\nversion = '1.10.0'"),
        ("README.md", "v1.10.0, was v1.9.0"),
    ]);
    repo.preflight(&["dream", "--dry-run"])
        .says("Brand violations       not configured");
    let policy = "dream:\n  brand: {forbidden: ['#0078d4'], paths: ['src/**'], except: [src/old]\x7d\n  memory_dir: src\n  versions: [{file: Cargo.toml, key: package.version}, {file: README.md, pattern: 'v(\\d+\\.\\d+\\.\\d+)'}]\n";
    assert_eq!(
        issues(repo.write(&[(".preflight.yml", policy)])),
        ["brand src/a.css 2"]
    );
    assert_eq!(look(&repo).json()["sharedMemory"]["files"], 2);
    look(repo.write(&[("README.md", "v1.9.0")]))
        .says("1.10.0 in `Cargo.toml`, 1.9.0 in `README.md`");
}

#[test]
fn further_roots_and_skill_hints() {
    let scoped = |name: &str| {
        format!("---\nname: {name}\ndescription: x\napplyTo: 'src/**'\ntier: Workflow\n---\n")
    };
    let repo = workspace(&[
        (".preflight.yml", "dream: {roots: [.claude]}"),
        (".claude/skills/a/SKILL.md", &scoped("a")),
        (".claude/skills/b/SKILL.md", &scoped("other")),
    ]);
    repo.write(&[
        (".claude/commands/a.md", "---\ndescription: x\n---\n"),
        (".claude/agents/README.md", ""),
    ]);
    assert_eq!(
        look(&repo).rows("issues", &["type"]),
        ["empty-skill", "skill-name", "empty-skill", "same-scope"]
    );

    let fail_on_critical = ["dream", "--dry-run", "--fail-on", "critical"];
    repo.preflight(&fail_on_critical).exits(0);
    repo.write(&[(SKILL, &skill("tier: workflow\n", ""))])
        .preflight(&fail_on_critical)
        .exits(1);
}

#[test]
fn repair_follows_chains_and_changes_only_the_targets() {
    let text = |targets: [&str; 4]| {
        format!(
            "\u{FEFF}{}",
            skill(
                "",
                &format!(
                    "[a.md]({}#top 'a.md') `[a](a.md)` [b](<{}>) [c]({}) [d][d]\n\n[d]: {}",
                    targets[0], targets[1], targets[2], targets[3]
                )
            )
            .replace('\n', "\r\n")
        )
    };
    let repo = workspace(&[
        (
            SKILL,
            &text([
                "a.md",
                "/docs/old b.md",
                "..\\..\\..\\docs\\c.md",
                "../../../guides/",
            ]),
        ),
        (".github/skills/tea/a.md", "Some words.\n"),
        ("docs/c.md", ""),
        ("guides/g.md", "A guide.\n"),
    ]);
    for (old, new) in [
        (".github/skills/tea/a.md", "docs/a.md"),
        ("docs/a.md", "docs/a (2).md"),
        ("guides", "manual"),
    ] {
        repo.git(&["mv", old, new]);
        repo.commit(&[]);
    }
    repo.write(&[
        ("docs/new b.md", ""),
        (
            ".preflight.yml",
            "dream: {renames: {docs/old b.md: docs/new b.md}}",
        ),
    ]);
    let before = repo.snapshot();
    repo.preflight(&["dream", "--repair", "--dry-run"])
        .says("(mechanical)");
    assert_eq!(repo.snapshot(), before);
    let after = repo.preflight(&["dream", "--repair", "--json"]);
    assert_eq!(
        (
            after.rows("repairs", &["line"]).len(),
            after.rows("issues", &["type"]).len()
        ),
        (4, 0)
    );
    assert_eq!(
        repo.read(SKILL),
        text([
            "../../../docs/a%20%282%29.md",
            "/docs/new b.md",
            "../../../docs/c.md",
            "../../../manual/"
        ])
    );
}

#[test]
fn backpressure_grows_with_commits_and_a_bad_line_is_numbered() {
    let repo = workspace(&[]);
    (0..2).for_each(|number| drop(repo.commit(&[(SKILL, &skill("", &number.to_string()))])));
    let entry = |file: &str| {
        format!(
            r#"{{"file": "{file}", "Reason": "x", "status": "In-Review", "addedAt": "2999-01-01"}}"#
        )
    };
    for saved in as_people_save(&format!("{}\n{}\n", entry(SKILL), entry("é.md"))) {
        repo.write_bytes(".github/quality/review-queue.jsonl", &saved);
        assert_eq!(look(&repo).json()["reviewQueue"]["backpressure"], 4.0);
    }
    repo.write(&[(
        ".github/quality/review-queue.jsonl",
        &format!("{}\n\noops\n", entry("a")),
    )]);
    assert_eq!(
        issues(&repo),
        ["review-queue .github/quality/review-queue.jsonl 3"]
    );
}

#[test]
fn files_read_the_same_however_they_were_saved_and_bad_ones_are_named() {
    let repo = workspace(&[]);
    for saved in as_people_save(
        "---\nName: tea\nDESCRIPTION: Thé\n---\n# STEP 1\n\nLong enough to be the body of a skill. [x](thé.md)\n",
    ) {
        repo.write_bytes(SKILL, &saved);
        assert_eq!(
            look(&repo).rows("issues", &["type", "target"]),
            ["incomplete-trifecta tea", "broken-reference thé.md"]
        );
    }
    repo.write_bytes(".github/prompts/latin.prompt.md", b"caf\xe9");
    for (target, link) in [
        ("..", ".github/skills/tea/up"),
        ("self.agent.md", ".github/prompts/self.prompt.md"),
        ("../..", ".github/prompts/root"),
    ] {
        std::os::unix::fs::symlink(target, repo.path.join(link)).unwrap();
    }
    assert_eq!(
        look(&repo).rows("issues", &["type"]),
        [
            "incomplete-trifecta",
            "unreadable",
            "unreadable",
            "broken-reference"
        ]
    );
}

#[test]
fn a_dream_is_due_after_a_skill_changes_and_not_again_at_once() {
    let repo = crate::hooks::hooked(&[(".preflight.yml", "hooks: {dream: true}\n")]);
    repo.write(&[(SKILL, "no front matter")])
        .git(&["add", "-A"]);
    repo.run("git", &["commit", "-qm", "x"])
        .says("preflight dream: ATTENTION REQUIRED");
    assert!(!repo.has(".github/quality"));
    let is_chosen = |id: String| u32::from_str_radix(&id[..8], 16).unwrap().is_multiple_of(5);
    while is_chosen(repo.commit(&[])) {}
    assert_eq!(
        repo.preflight(&["dream", "--if-due", "--json"]).json()["due"],
        false
    );
}

#[test]
fn the_chronicle_opens_in_the_editor() {
    let repo = Folder::new();
    let editor = repo.script("../edit", "cat \"$2\"");
    let ran = repo
        .with("PATH", "")
        .with("EDITOR", format!("PATH=/bin:/usr/bin '{editor}' --wait"))
        .preflight(&["dream", "--open"]);
    ran.exits(0)
        .says("no memory files")
        .says("# Dream Report — ")
        .says("## Recommendations");
}

#[test]
fn links_are_found_in_html_in_quotes_and_among_routes() {
    let body = "<a name=\"x\" href=\"a.md\">a</a> <img alt=\"src='no.png'\" src=b.png>\n\n> [c](\n> c.md)\n\n\
                <details><code><a href=\"no.md\"></code></details>\n\n[d](app/[id]/page.tsx) [e](~old.md) [f](skills/[name]/SKILL.md)";
    let found = look(&workspace(&[(SKILL, &skill("", body))])).rows("brokenRefs", &["target"]);
    assert_eq!(
        found,
        ["a.md", "b.png", "c.md", "app/[id]/page.tsx", "~old.md"]
    );
}

#[test]
fn settings_that_match_nothing_are_named_and_the_gate_s_are_no_obstacle() {
    let policy =
        "siblings: {limit: many}\ndream: {roots: [.cluade], brand: {forbidden: [x], paths: [scr]}}";
    let repo = workspace(&[(".preflight.yml", policy)]);
    look(&repo)
        .says("`.cluade`, which is not a folder")
        .says("`scr`, which matches no file")
        .says("siblings.limit");
    repo.write(&[(".preflight.yml", "dream: {roots: [/etc]}")])
        .preflight(&["dream"])
        .refuses("relative path");
}

#[test]
fn other_assistants_files_are_read_unasked_and_counted_apart() {
    let broken = skill("", "## Step 1\n\n[x](gone.md)");
    let read = [
        ".agents/skills/tea/SKILL.md",
        ".claude/commands/pour.md",
        "kit/agents/tea.md",
        "shop/AGENTS.md",
        "skills/tea/SKILL.md",
    ];
    let repo = workspace(&[
        (".gitignore", ".claude/\nbuild/\n"),
        ("build/CLAUDE.md", &broken),
        ("kit/.claude-plugin/plugin.json", "{}"),
        ("old/CLAUDE.md", &broken),
    ]);
    for path in read {
        repo.write(&[(path, &broken)]);
    }
    std::fs::remove_file(repo.path.join("old/CLAUDE.md")).unwrap();
    for (target, link) in [
        ("shop/AGENTS.md", "CLAUDE.md"),
        ("../skills", ".claude/skills"),
    ] {
        std::os::unix::fs::symlink(target, repo.path.join(link)).unwrap();
    }

    let ran = look(&repo);
    assert_eq!(ran.rows("issues", &["file"]), read);
    assert_eq!(ran.json()["inventory"]["total"], 1);
    assert_eq!(
        ran.json()["discovered"],
        serde_json::json!({"skills": 2, "instructions": 1, "prompts": 1, "agents": 1, "total": 5})
    );
}

#[test]
fn a_folder_without_git_is_searched_and_an_empty_one_is_not_called_healthy() {
    let folder = Folder::new();
    let empty = folder.preflight(&["dream", "--dry-run"]).exits(0);
    assert!(!empty.says("NO MEMORY FILES").out.contains("HEALTHY"));

    folder.write(&[
        ("a/b/CLAUDE.md", "[x](gone.md)"),
        ("node_modules/c/CLAUDE.md", "[x](gone.md)"),
    ]);
    assert_eq!(issues(&folder), ["broken-reference a/b/CLAUDE.md 1"]);
}

#[test]
fn the_policy_adds_roots_by_pattern_and_leaves_out_files_and_checks() {
    let policy = "dream: {roots: ['tools/*'], ignore: ['**/drafts/**'], off: [Trifecta]}";
    let repo = workspace(&[
        (".preflight.yml", policy),
        (SKILL, &skill("requires: early\n", "## Step 1")),
        (".github/prompts/drafts/early.prompt.md", "[x](gone.md)"),
        ("tools/a/commands/go.md", "[x](gone.md)"),
        ("tools/a/deeper/commands/no.md", "[x](gone.md)"),
    ]);

    assert_eq!(issues(&repo), ["broken-reference tools/a/commands/go.md 1"]);
    assert_eq!(look(&repo).json()["inventory"]["total"], 2);
    repo.preflight(&["dream", "--dry-run"])
        .says("Trifecta completeness  turned off");
    repo.write(&[(".preflight.yml", "dream: {off: [trifle]}")])
        .preflight(&["dream"])
        .refuses("unknown check `trifle`");
}

#[test]
fn a_path_in_backticks_is_reported_only_if_the_file_once_existed() {
    let body = "`.github/prompts/a.prompt.md`\n`prompts/b.prompt.md`\n\
                `.github/prompts/never.prompt.md` `docs/c.md` `skills/tea/SKILL.md`";
    let repo = workspace(&[
        (SKILL, &skill("", body)),
        (".github/prompts/a.prompt.md", "a"),
        (".github/prompts/b.prompt.md", "b"),
        ("docs/c.md", "c"),
    ]);
    repo.git(&["rm", "-q", ".github/prompts/a.prompt.md", "docs/c.md"]);
    repo.commit(&[]);
    std::fs::remove_file(repo.path.join(".github/prompts/b.prompt.md")).unwrap();

    assert_eq!(
        look(&repo).rows("issues", &["severity", "type", "line"]),
        ["info deleted-file 7", "info deleted-file 8"]
    );
}

#[test]
fn a_review_queue_that_needs_attention_fails_as_a_warning() {
    let entry = r#"{"file": "a", "reason": "x", "status": "pending", "addedAt": "2020-01-01"}"#;
    let repo = workspace(&[(".github/quality/review-queue.jsonl", entry)]);

    repo.preflight(&["dream", "--fail-on", "critical"]).exits(0);
    repo.preflight(&["dream", "--fail-on", "warning", "--junit", "junit.xml"])
        .exits(1);
    assert!(
        repo.read("junit.xml")
            .contains(r#"<failure type="review-queue""#)
    );
}
