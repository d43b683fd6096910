//! Matching the hosts of two networks, and their links.

use indexmap::IndexMap;

use crate::driver::proof::Sent;
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported};
use crate::verify::SymbolicInputs;
use crate::verify::logic::Bit;
use crate::verify::walk::{Net, Sender, Source};

/// The links on which one packet is sent into each network.
pub struct Pairing {
    pub sender: Sender,
    /// By the sender's choice: the links, and their place among the host's. Absent for a host that
    /// the other network lacks.
    links: Vec<Option<([Source; 2], usize)>>,
    /// A host that only one network has.
    pub unpaired: Option<String>,
}

fn links_by_host<'a>(net: &Net<'a>) -> IndexMap<&'a str, Vec<Source>> {
    let mut links = IndexMap::<_, Vec<_>>::new();
    for source in net.sources().into_iter().chain(net.other_sources()) {
        links.entry(&net.topology.hosts[source.host].name[..]).or_default().push(source);
    }
    links
}

/// The CPU ports of the switches that have one in both networks. One big switch has ports of its own,
/// so a controller would send it other packets.
fn cpus<'n>(nets: &'n [Net; 2]) -> impl Iterator<Item = [Source; 2]> + 'n {
    let name = |side: usize, cpu: &Source| &nets[side].topology.switches[cpu.switch].name;
    let (theirs, is_big) = (nets[1].cpu_sources(), |net: &Net| net.switches.len() == 1);
    let ours =
        nets[0].cpu_sources().into_iter().filter(move |_| is_big(&nets[0]) == is_big(&nets[1]));
    ours.filter_map(move |one| Some([one, *theirs.iter().find(|it| name(1, it) == name(0, &one))?]))
}

impl Pairing {
    /// A host's links are matched in order. One that the other network lacks is matched with its first.
    pub fn new(
        cx: &mut Context,
        symbolic: &SymbolicInputs,
        nets: &[Net; 2],
    ) -> Result<Pairing, Reported> {
        let [view, physical] = nets.each_ref().map(links_by_host);
        let hosts = nets[0].topology.hosts.len();
        let (mut links, mut others) = (vec![None; hosts], Vec::new());
        for (ours, theirs) in view.iter().filter_map(|(name, it)| Some((it, physical.get(name)?))) {
            let pair = |at: usize| ([ours, theirs].map(|it| *it.get(at).unwrap_or(&it[0])), at);
            links[ours[0].host] = Some(pair(0));
            others.extend((1..ours.len().max(theirs.len())).map(pair));
        }
        if links.iter().all(Option::is_none) {
            let error = Diagnostic::error("the projects have no host in common");
            return Err(cx.error(error.note("hosts are matched by name")));
        }
        others.extend(cpus(nets).map(|pair| (pair, 0)));
        let mut names = view.keys().chain(physical.keys());
        let unpaired = names.find(|it| !view.contains_key(*it) || !physical.contains_key(*it));
        let sender =
            Sender::with_others(symbolic, hosts, others.iter().map(|it| it.0[0]).collect());
        links.extend(others.into_iter().map(Some));
        Ok(Pairing { sender, links, unpaired: unpaired.map(|it| (*it).to_owned()) })
    }

    /// What each network is sent, given the view's packets as [`Sender::share`] lists them.
    pub fn share(&self, view: &Net, sent: &[(Source, Bit)]) -> [Vec<(Source, Bit)>; 2] {
        let choices = view.sources().into_iter().map(|it| it.host).chain(self.sender.count..);
        let paired =
            choices.zip(sent).filter_map(|(at, (_, when))| Some((self.links[at]?.0, *when)));
        let paired = Vec::from_iter(paired);
        [0, 1].map(|side| paired.iter().map(|(links, when)| (links[side], *when)).collect())
    }

    pub fn link(&self, choice: usize, side: usize) -> Option<Source> {
        Some(self.links[choice]?.0[side])
    }

    /// `h1`, or `h1 on its link 2`.
    pub fn name(&self, view: &Net, choice: usize) -> String {
        let name = Sent::new(&self.sender, choice, Vec::new()).sender(view.topology);
        match self.links[choice] {
            Some((_, at @ 1..)) => format!("{name} on its link {}", at + 1),
            _ => name,
        }
    }
}

/// A host whose NIC has a program of its own, unless both projects give it the same text and entries.
pub fn unlike_nic(cx: &Context, projects: [&Project; 2]) -> Option<String> {
    let [ours, theirs] = projects.map(|project| {
        let nics = project.topology.checkers.iter().zip(&project.nics);
        let own = nics.filter(|(host, _)| host.program.is_some()).filter_map(|(host, setup)| {
            let setup = setup.as_ref()?;
            let tokens = setup.program.parsed.program.token_spans.iter();
            let text = Vec::from_iter(tokens.map(|&it| cx.sources.snippet(it)));
            Some((&host.name, (text, &setup.commands)))
        });
        IndexMap::<_, _>::from_iter(own)
    });
    let unlike = ours.keys().chain(theirs.keys()).find(|it| ours.get(*it) != theirs.get(*it));
    unlike.map(|it| (*it).clone())
}
