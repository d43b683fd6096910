//! The longest shortest path between hosts.

use petgraph::graph::{NodeIndex, UnGraph};
use rustc_hash::FxHashSet;

use super::{Endpoint, Topology};

/// The most switches on the shortest path between any two connected hosts.
pub fn in_switches(topology: &Topology) -> u32 {
    let mut graph = UnGraph::<(), ()>::with_capacity(topology.switches.len(), topology.links.len());
    let nodes: Vec<NodeIndex> = topology.switches.iter().map(|_| graph.add_node(())).collect();
    let mut has_host = vec![false; nodes.len()];
    for link in &topology.links {
        match link.ends {
            [Endpoint::Switch(near, _), Endpoint::Switch(far, _)] => {
                graph.add_edge(nodes[near], nodes[far], ());
            }
            [Endpoint::Switch(switch, _), _] | [_, Endpoint::Switch(switch, _)] => {
                has_host[switch] = true;
            }
            _ => {}
        }
    }
    if !has_host.contains(&true) {
        has_host.fill(true);
    }
    // Switches with the same neighbours, like the leaves of a pod, are as far from the rest.
    let mut neighbourhoods = FxHashSet::default();
    let sources: Vec<NodeIndex> = (nodes.iter().copied())
        .filter(|node| has_host[node.index()])
        .filter(|&node| {
            let mut neighbours: Vec<NodeIndex> = graph.neighbors(node).collect();
            neighbours.sort_unstable();
            neighbourhoods.insert(neighbours)
        })
        .collect();
    let batches = sources.chunks(u64::BITS as usize);
    batches.map(|sources| farthest(&graph, sources, &has_host)).max().unwrap_or(1)
}

/// Searches breadth first from up to 64 sources at once, with one bit for each.
fn farthest(graph: &UnGraph<(), ()>, sources: &[NodeIndex], has_host: &[bool]) -> u32 {
    let mut reached = vec![0u64; graph.node_count()];
    let mut arriving = vec![0u64; graph.node_count()];
    let mut frontier: Vec<(NodeIndex, u64)> =
        sources.iter().enumerate().map(|(bit, &node)| (node, 1 << bit)).collect();
    for &(node, searches) in &frontier {
        reached[node.index()] = searches;
    }
    let (mut switches, mut longest) = (0, 0);
    while !frontier.is_empty() {
        switches += 1;
        let mut next = Vec::new();
        for (node, searches) in frontier {
            if has_host[node.index()] {
                longest = switches;
            }
            for neighbour in graph.neighbors(node) {
                let new = searches & !reached[neighbour.index()];
                if new != 0 && arriving[neighbour.index()] == 0 {
                    next.push(neighbour);
                }
                reached[neighbour.index()] |= new;
                arriving[neighbour.index()] |= new;
            }
        }
        let take = |node: NodeIndex| (node, std::mem::take(&mut arriving[node.index()]));
        frontier = next.into_iter().map(take).collect();
    }
    longest
}
