//! The command line: one file for each subcommand, and what they share.

mod account;
mod check;
mod compile;
mod completions;
mod counters;
mod cover;
mod deploy;
mod diff;
mod explain;
mod flags;
mod fmt;
mod follow;
mod html;
mod init;
mod junit;
mod live;
mod lsp;
mod plan;
mod proof;
mod remotes;
mod schema;
mod session;
mod sim;
mod sla;
mod snapshot;
mod suggest;
mod test;
mod topology;
mod unused;
mod up;
mod upgrade;
mod verify;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::session::{Session, Verdict};
use self::unused::Invocation;
use crate::driver::STACK_BYTES;
use crate::host;
use crate::source::{Diagnostic, Reported};

const BAD_INPUT: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Compiles network-wide properties to P4, links them into a forwarding program, and runs them.
#[derive(Parser)]
#[command(name = "tpc", version, after_help = "To start:\n  tpc init demo\n  tpc sim demo")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Stop at a warning, with exit status 2
    #[arg(long, global = true)]
    deny_warnings: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Make a project of a folder that has a P4 program, or a starter project in an empty one
    #[command(
        after_help = "Examples:\n  tpc init demo\n  tpc init tutorials/exercises/basic --p4 solution/basic.p4"
    )]
    Init(init::Arguments),
    /// Write the properties that the network obeys today, each one proved
    #[command(
        after_help = "Examples:\n  tpc suggest -o suggested\n  tpc suggest --live --failures 1 -o suggested"
    )]
    Suggest(suggest::Arguments),
    /// Parse and type-check the properties, and the P4 program if one is given
    #[command(after_help = "Example:\n  tpc check slicing.tpc --p4 router.p4")]
    Check(check::Arguments),
    /// Print the ports, addresses and ids that the project's runner assigns
    #[command(
        after_help = "Examples:\n  tpc topology examples/slicing\n  tpc topology --topology p4app.json --format json"
    )]
    Topology(topology::Arguments),
    /// Write linked P4, entries and manifest.json
    #[command(
        after_help = "Example:\n  tpc compile slicing.tpc --p4 router.p4 --topology topology.json -o build"
    )]
    Compile(compile::Arguments),
    /// Compare per-hop and last-hop checking on this network
    #[command(after_help = "Example:\n  tpc plan examples/slicing")]
    Plan(plan::Arguments),
    /// Compile, then run packets through the built-in simulator
    #[command(
        after_help = "Examples:\n  tpc sim examples/slicing\n  tpc sim examples/slicing --send h1=traffic.pcap -o out"
    )]
    Sim(sim::Arguments),
    /// Run scenario files and .stf files
    #[command(
        after_help = "Examples:\n  tpc test examples/slicing --mode edge\n  tpc test parser.stf --p4 parser.p4"
    )]
    Test(test::Arguments),
    /// Prove properties of every packet, or find one that violates them
    #[command(
        after_help = "Examples:\n  tpc verify examples/slicing\n  tpc verify slicing.tpc --assume '%hdr.ipv4.ttl > 8'"
    )]
    Verify(verify::Arguments),
    /// List the packets that two networks treat differently
    #[command(
        after_help = "Example:\n  tpc diff view fabric --ignore hdr.ipv4.ttl,hdr.ipv4.checksum"
    )]
    Diff(diff::Arguments),
    /// Show which entries, interfaces and other facts no invariant, property or scenario exercises
    #[command(
        after_help = "Examples:\n  tpc cover examples/coverage --html coverage.html\n  tpc cover routes.inv --by invariants --fail-under 80"
    )]
    Cover(cover::Arguments),
    /// Check bandwidth, latency and utilisation, and write properties that watch the tightest flows
    #[command(
        after_help = "Examples:\n  tpc sla examples/sla\n  tpc sla examples/sla --change 'lb: table_add routes forward 10.0.2.1/32 => 3'"
    )]
    Sla(sla::Arguments),
    /// Run the network on BMv2 under Mininet, show its reports, and give Mininet's prompt
    #[command(after_help = "Example:\n  tpc up examples/slicing")]
    Up(up::Arguments),
    /// Load or update the checker's entries on running switches, and XDP hosts' checkers
    #[command(
        after_help = "Examples:\n  tpc deploy --rollout slicing=monitor\n  tpc deploy --values new.toml --dry-run\n  tpc deploy --follow\n  tpc deploy --as-built --host h3=eth0"
    )]
    Deploy(deploy::Arguments),
    /// Show reports from an interface, an XDP host, a P4Runtime stream or a capture
    #[command(
        after_help = "Examples:\n  tpc watch --interface eth1 --metrics 9464\n  tpc watch --capture reports.pcap --format json"
    )]
    Watch(watch::Arguments),
    /// Read from running switches and XDP hosts how often each statement has fired
    #[command(after_help = "Example:\n  tpc counters --only s1,s2")]
    Counters(counters::Arguments),
    /// Read running switches into a project folder
    #[command(after_help = "Example:\n  tpc snapshot -o before")]
    Snapshot(snapshot::Arguments),
    /// Go from reports to the entries that their packets met
    #[command(
        after_help = "Examples:\n  tpc explain reports.jsonl\n  tpc explain reports.pcap --live --before before"
    )]
    Explain(explain::Arguments),
    /// Lay out properties in the usual way, keeping their comments
    #[command(after_help = "Examples:\n  tpc fmt slicing.tpc\n  tpc fmt --check .")]
    Fmt(fmt::Arguments),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    #[command(after_help = "Example:\n  tpc lsp")]
    Lsp(lsp::Arguments),
    /// Print the JSON Schema of a kind of file, for an editor
    #[command(after_help = "Example:\n  tpc schema scenarios > scenarios.schema.json")]
    Schema(schema::Arguments),
    /// Print a script with which a shell completes commands and flags
    #[command(
        after_help = "Examples:\n  tpc completions bash > ~/.local/share/bash-completion/completions/tpc\n  tpc completions fish > ~/.config/fish/completions/tpc.fish"
    )]
    Completions(completions::Arguments),
}

pub fn main() -> ExitCode {
    let matches = Cli::command().mut_subcommands(flags::regroup).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let invocation = Invocation::new(&Cli::command(), &matches);
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(cli, invocation));
    match worker.map(|worker| worker.join()) {
        Ok(Ok(status)) => status,
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Err(cause) => {
            let mut session = Session::default();
            session.cx.error(Diagnostic::error(format!("cannot start a thread: {cause}")));
            session.show_diagnostics();
            BAD_INPUT.into()
        }
    }
}

fn run(cli: Cli, invocation: Option<Invocation>) -> ExitCode {
    let session = &mut Session { invocation, ..Session::default() };
    session.cx.denies_warnings = cli.deny_warnings;
    let mut result = match cli.command {
        Command::Init(arguments) => init::run(session, arguments),
        Command::Up(arguments) => up::run(session, arguments),
        Command::Check(arguments) => check::run(session, arguments),
        Command::Topology(arguments) => topology::run(session, arguments),
        Command::Compile(arguments) => compile::run(session, arguments),
        Command::Plan(arguments) => plan::run(session, arguments),
        Command::Sim(arguments) => sim::run(session, arguments),
        Command::Test(arguments) => test::run(session, arguments),
        Command::Verify(arguments) => verify::run(session, arguments),
        Command::Diff(arguments) => diff::run(session, arguments),
        Command::Cover(arguments) => cover::run(session, arguments),
        Command::Sla(arguments) => sla::run(session, arguments),
        Command::Deploy(arguments) => deploy::run(session, arguments),
        Command::Watch(arguments) => watch::run(session, arguments),
        Command::Counters(arguments) => counters::run(session, arguments),
        Command::Snapshot(arguments) => snapshot::run(session, arguments),
        Command::Explain(arguments) => explain::run(session, arguments),
        Command::Fmt(arguments) => fmt::run(session, arguments),
        Command::Lsp(arguments) => lsp::run(session, arguments),
        Command::Suggest(arguments) => suggest::run(session, arguments),
        Command::Schema(arguments) => Ok(schema::run(session, arguments)),
        Command::Completions(arguments) => Ok(completions::run(session, arguments, Cli::command())),
    };
    let unread = session.invocation.as_ref().and_then(|it| it.unread_program(&session.disk));
    if let (Ok(_), Some(unread)) = (result, unread) {
        session.warn_of_unused(&unread);
    }
    result = result.and_then(|verdict| session.cx.heed_warnings().map(|()| verdict));
    result = junit::finish(session, result);
    if let Some(lost_output) = session.terminal.failure() {
        result = Err(session.cx.error(lost_output));
    }
    session.show_diagnostics();
    match result {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::FAILURE,
        Err(Reported) if host::was_interrupted() => INTERRUPTED.into(),
        Err(Reported) => BAD_INPUT.into(),
    }
}
