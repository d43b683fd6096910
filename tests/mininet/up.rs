//! `tpc up`, driven through its prompt and from outside.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use libtest_mimic::{Failed, Trial};
use tpc::host::bmv2::TOOLS;

use super::{expect, flooding, outcome, tpc};
use crate::support::needs;

const PATIENCE: Duration = Duration::from_secs(180);
/// What `h2` is given by its own commands.
const SECOND_ADDRESS: &str = "10.0.0.22";
const DEPLOYED: &str = "values.toml was edited, and is now deployed";

pub fn trials() -> Vec<Trial> {
    let with_traffic = [TOOLS, &["ping", "iperf3"]].concat();
    let with_xdp = [&with_traffic, crate::support::kernel::NEEDS].concat();
    vec![
        needs::trial(
            "mininet::up::a_fault_is_watched_and_then_stopped",
            &with_traffic,
            watched_and_stopped,
        ),
        needs::trial(
            "mininet::up::hosts_check_in_their_kernels",
            &with_xdp,
            hosts_check_in_their_kernels,
        ),
        needs::trial(
            "mininet::up::the_prompt_upgrades_switches_and_hosts",
            &with_xdp,
            the_prompt_upgrades,
        ),
        needs::trial(
            "mininet::up::links_fail_and_hosts_have_ipv6",
            &with_traffic,
            links_fail_and_hosts_have_ipv6,
        ),
        needs::trial(
            "mininet::up::a_users_file_survives_a_kill",
            TOOLS,
            a_users_file_survives_a_kill,
        ),
        needs::trial(
            "mininet::up::a_kill_leaves_nothing_behind",
            TOOLS,
            a_kill_leaves_nothing_behind,
        ),
        needs::trial("mininet::up::names_what_is_in_its_way", TOOLS, names_what_is_in_its_way),
    ]
}

pub struct Up {
    process: Child,
    lines: Receiver<String>,
}

impl Up {
    pub fn start(folder: &Path, flags: &[&str]) -> Up {
        Up::run(tpc(folder, &[&["up"], flags].concat()))
    }

    pub fn run(mut command: Command) -> Up {
        let (reader, writer) = std::io::pipe().unwrap();
        command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer);
        let (sender, lines) = channel();
        thread::spawn(move || {
            BufReader::new(reader)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        let up = Up { process: command.spawn().unwrap(), lines };
        drop(command);
        up.read_until("The network is up");
        up
    }

    pub fn read_until(&self, words: &str) -> String {
        self.read_on(String::new(), words)
    }

    /// Adds lines to what was `said` until it has `words`. Reports come from another process than the
    /// prompt's, so they may follow the end of the command that caused them.
    pub fn read_on(&self, mut said: String, words: &str) -> String {
        while !said.contains(words) {
            let line = self.lines.recv_timeout(PATIENCE);
            said += &(line.unwrap_or_else(|_| panic!("no {words:?} in:\n{said}")) + "\n");
        }
        said
    }

    pub fn exit(&mut self) {
        self.type_in("exit");
        assert!(self.process.wait().unwrap().success());
    }

    fn type_in(&mut self, line: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    #[track_caller]
    pub fn expect(&mut self, command: &str, words: &str) -> String {
        self.type_in(&format!("{command}\npy 'fin' + 'ished'"));
        let said = self.read_until("finished");
        assert!(said.contains(words), "no {words:?} in:\n{said}");
        said
    }

    /// One at a time, since after a first answer `ping` gives the next ones only a moment.
    #[track_caller]
    pub fn answered(&mut self, count: usize, arguments: &str) -> String {
        let ping = format!("h1 ping -c 1 -W 60 {arguments}");
        (0..count).map(|_| self.expect(&ping, " 1 received")).collect()
    }

    #[track_caller]
    fn unanswered(&mut self, address: &str) -> String {
        let said = self.expect(&format!("h1 ping -c 2 -i 0.2 -W 1 {address}"), " 0 received");
        // While the kernel still waits for this ping's ARP reply, the next ping would send nothing.
        said + &self.expect("h1 ip neighbour flush all", "")
    }

    /// The largest frames that the hosts may send get through, and TCP uses them.
    fn carries_full_frames(&mut self) {
        self.answered(1, "-M do -s 1472 h2");
        self.expect(
            "h2 iperf3 --server --one-off --daemon; until ss -tln | grep -q 5201; do sleep 0.1; done",
            "",
        );
        let said = self.expect("h1 iperf3 --client h2 --bytes 1M --verbose", "iperf Done");
        assert!(said.contains("TCP MSS: 1448"), "{said}");
    }
}

impl Drop for Up {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn watched_and_stopped() -> Result<(), Failed> {
    let (folder, ports) = flooding();
    let folder = folder.path();
    expect(&mut tpc(folder, &["init"]), 0, "");
    fs::write(folder.join("values.toml"), "default.slice = 1\nswitches.s3.slice = 2\n")?;
    let mut up = Up::start(folder, &["--arp", "--rollout", "monitor"]);
    up.expect("h1 ip neighbour | wc -l", "0");
    let said = up.answered(3, SECOND_ADDRESS);
    assert!(!said.contains("slicing"), "{said}");
    up.carries_full_frames();

    fs::write(folder.join("break"), "table_modify addresses forward 0 => 3\n")?;
    let mut cli = Command::new("simple_switch_CLI");
    cli.args(["--thrift-ip", "127.0.0.1", "--thrift-port", &ports[0].to_string()]);
    expect(cli.stdin(fs::File::open(folder.join("break"))?), 0, "Modifying entry 0");
    let said = up.answered(3, SECOND_ADDRESS);
    (["s3 let through", "slicing.tpc:", "left its slice"].iter())
        .fold(said, |said, words| up.read_on(said, words));

    expect(&mut tpc(folder, &["deploy", "--rollout", "enforce"]), 0, "");
    up.unanswered(SECOND_ADDRESS);
    up.exit();
    assert!(
        fs::read_to_string(folder.join("build/tpc-mininet/reports.jsonl"))?
            .contains("left its slice")
    );
    Ok(())
}

fn hosts_check_in_their_kernels() -> Result<(), Failed> {
    let (folder, _) = flooding();
    let folder = folder.path();
    expect(&mut tpc(folder, &["init"]), 0, "");
    let settings = fs::read_to_string(folder.join("tpc.toml"))?;
    fs::write(folder.join("tpc.toml"), format!("target = 'xdp'\n{settings}"))?;
    let mut up = Up::start(folder, &["--arp"]);
    up.expect("h2 ip link show eth0", "prog/xdp");
    up.answered(1, "-s 4000 h2");
    up.carries_full_frames();

    // From outside the network's namespaces, with no flag that says where the hosts are.
    let (good, bad) = ("default.slice = 1\n", "default.slice = 1\nswitches.s2.slice = 2\n");
    fs::write(folder.join("values.toml"), bad)?;
    up.read_until(DEPLOYED);
    expect(&mut tpc(folder, &["deploy"]), 0, "h2: up to date");
    up.type_in("h2 ip link set eth0 xdp off");
    up.read_until("h2 had lost its checker, which is now restored");
    let said = up.unanswered(SECOND_ADDRESS);
    up.read_on(said, "h2 dropped");
    expect(&mut tpc(folder, &["counters", "--only", "h2"]), 0, "left its slice");
    expect(&mut tpc(folder, &["counters", "--only", "s2"]), 0, "s2: nothing has fired");

    expect(&mut tpc(folder, &["deploy", "--detach", "h2"]), 0, "h2: detached the checker");
    let said = up.unanswered(SECOND_ADDRESS);
    up.read_on(said, "s2 dropped");
    fs::write(folder.join("values.toml"), good)?;
    up.read_until(DEPLOYED);
    expect(&mut tpc(folder, &["deploy", "--detach", "h2"]), 0, "h2: up to date");
    up.answered(2, SECOND_ADDRESS);
    expect(&mut tpc(folder, &["deploy"]), 0, "h2: attached the checker");
    up.answered(2, SECOND_ADDRESS);
    up.exit();
    expect(&mut tpc(folder, &["counters", "--only", "h2"]), 0, "`h2` is left out");
    Ok(())
}

/// A checker is installed, changed and removed while `h1` pings `h2`, and both check in their kernels.
fn the_prompt_upgrades() -> Result<(), Failed> {
    let (folder, _) = flooding();
    let folder = folder.path();
    expect(&mut tpc(folder, &["init"]), 0, "");
    let settings = format!("target = 'xdp'\n{}", fs::read_to_string(folder.join("tpc.toml"))?);
    let choose =
        |names| fs::write(folder.join("tpc.toml"), settings.replace("[\"slicing.tpc\"]", names));
    let large = "check { if (packet_length > 1000 && packet_length < 1100) report(\"is large\"); }";
    fs::write(folder.join("large.tpc"), large)?;
    fs::write(
        folder.join("short.tpc"),
        "check { if (length(path) > 2) reject(\"goes round\", path); }",
    )?;
    choose("[]")?;
    let mut up = Up::start(folder, &[]);
    up.expect("h1 sh -c 'ping -i 0.02 -s 1472 10.0.0.2 > ping.txt & echo $! > ping.pid'", "");

    choose("['slicing.tpc', 'large.tpc']")?;
    up.expect("upgrade", "h2: attach the new checker");
    up.expect("h2 ip link show eth0", "prog/xdp");
    let said = up.answered(1, "-s 1000 h2");
    up.read_on(said, "large: report: is large");
    choose("['large.tpc', 'short.tpc']")?;
    up.expect("upgrade --dry-run", "would upgrade");
    up.expect("upgrade", "rollout: large=enforce, short=enforce");
    let (_, counts) = outcome(&mut tpc(folder, &["counters", "--only", "h2"]));
    assert!(
        counts.contains(" 1  large.tpc:1: report") && !counts.contains("untracked"),
        "{counts}"
    );
    choose("[]")?;
    up.expect("upgrade", "h2: detach the checker");
    assert!(!up.expect("h2 ip link show eth0", "").contains("xdp"));

    up.answered(1, "h2");
    up.expect("h1 kill -INT $(cat ping.pid)", "");
    up.exit();
    let answers = fs::read_to_string(folder.join("ping.txt"))?;
    let numbers = answers
        .lines()
        .filter_map(|it| it.split_once("icmp_seq=")?.1.split(' ').next()?.parse().ok());
    let mut numbers: Vec<usize> = numbers.collect();
    numbers.sort_unstable();
    assert!(numbers.len() > 100 && !answers.contains("wrong data"));
    assert_eq!(numbers, Vec::from_iter(1..=numbers.len()));
    Ok(())
}

fn links_fail_and_hosts_have_ipv6() -> Result<(), Failed> {
    let (folder, _) = flooding();
    let (folder, path) = (folder.path(), folder.path().join("topology.json"));
    let topology = fs::read_to_string(&path)?
        .replace(r#""ip": "10.0.0.1/24""#, r#""ipv6": "fd00::1/64", "ip": "10.0.0.1/24""#)
        .replace(r#""commands": ["#, r#""commands": ["ip addr add fd00::2/64 dev eth0", "#);
    fs::write(path, topology)?;
    expect(&mut tpc(folder, &["init"]), 0, "");
    let mut up = Up::start(folder, &[]);
    up.answered(1, "fd00::2");
    for link in ["s1 s2", "h1 s1"] {
        up.expect(&format!("link {link} down"), "");
        up.expect("h1 ping -c 1 -W 1 h2", " 0 received");
        up.expect(&format!("link {link} up"), "");
        up.answered(1, "h2");
    }
    // The switches' other ports go on.
    up.expect("link s1 s3 down", "");
    up.answered(1, "h2");
    up.expect("link s1 h2 down", "have no link");
    up.exit();
    let log = fs::read_to_string(folder.join("build/tpc-mininet/s1.log"))?;
    let is_greeting =
        |line: &str| line.starts_with("Adding interface") || line.starts_with("Calling target");
    assert!(log.lines().all(is_greeting), "{log}");
    Ok(())
}

fn a_users_file_survives_a_kill() -> Result<(), Failed> {
    let (folder, ports) = flooding();
    let (folder, own) = (folder.path(), folder.path().join("topology.json"));
    let app = serde_json::json!({
        "p4_src": "bridge.p4",
        "exec_scripts": [{"cmd": "sudo cp topology.json seen;json"}, {"cmd": "cat absent"}],
        "topology": {
            "assignment_strategy": "l3",
            "links": [["h1", "s1", {"weight": 7}]],
            "hosts": {"h1": {}},
            "switches": {"s1": {"thrift_port": ports[0]}},
        },
    });
    fs::write(folder.join("p4app.json"), app.to_string())?;
    fs::write(&own, "the user's")?;
    let mut up = Up::start(folder, &["--topology", "p4app.json"]);
    let seen = || {
        serde_json::from_slice::<serde_json::Value>(&fs::read(folder.join("seen;json")).ok()?).ok()
    };
    crate::support::wire::eventually("the script has run", || seen().is_some());
    assert_eq!(seen().unwrap()["links"][0]["weight"], 7);
    up.expect("h1 ip route", "default via 10.1.1.1 dev h1-eth0");
    up.expect("h1 ip neighbour", "10.1.1.1 dev h1-eth0 lladdr 00:01:0a:01:01:02 PERMANENT");
    drop(up);
    crate::support::wire::eventually("it is gone", || processes_of(folder) == 0);
    Up::start(folder, &["--topology", "p4app.json", "--no-scripts"]).exit();
    assert_eq!(fs::read_to_string(own)?, "the user's");
    assert!(!folder.join("topology.json.before-tpc").exists());
    Ok(())
}

/// The processes whose arguments name `folder`.
fn processes_of(folder: &Path) -> usize {
    let all = fs::read_dir("/proc").unwrap().flatten();
    let arguments = all.filter_map(|process| fs::read(process.path().join("cmdline")).ok());
    arguments
        .filter(|text| String::from_utf8_lossy(text).contains(folder.to_str().unwrap()))
        .count()
}

fn a_kill_leaves_nothing_behind() -> Result<(), Failed> {
    let (folder, ports) = flooding();
    let folder = folder.path();
    let mut up = Up::start(folder, &["--p4", "bridge.p4", "--topology", "topology.json"]);
    assert!(processes_of(folder) > ports.len());
    assert!(!fs::read_to_string("/proc/net/dev")?.contains("s3-eth1"));
    up.process.kill()?;
    let started = Instant::now();
    while processes_of(folder) > 0 || TcpStream::connect(("127.0.0.1", ports[0])).is_ok() {
        assert!(started.elapsed() < PATIENCE, "the network outlives tpc");
        thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

fn names_what_is_in_its_way() -> Result<(), Failed> {
    let (folder, ports) = flooding();
    let up = || tpc(folder.path(), &["up", "--p4", "bridge.p4", "--topology", "topology.json"]);
    expect(up().env("PATH", ""), 2, "cannot run `p4c-bm2-ss`");
    let _taken = TcpListener::bind(("127.0.0.1", ports[1]))?;
    expect(&mut up(), 2, "for `s2`: it is in use");
    // By now the program is compiled.
    expect(up().env("PATH", ""), 2, "install the package `mininet`");
    Ok(())
}
