// Sorting the nodes into tiers: hosts, the switches that face them, and so on inwards.

/** Returns the tiers from the lowest up, each as its nodes from left to right. */
function arrangeInTiers(nodes, links) {
  const neighbours = nodes.map(() => []);
  for (const [near, far] of links) {
    neighbours[near].push(far);
    neighbours[far].push(near);
  }
  const level = levels(nodes, neighbours);
  const byLevel = [];
  nodes.forEach((_, node) => (byLevel[level[node]] ??= []).push(node));
  const tiers = byLevel.filter(Boolean);

  // Each node moves towards the mean of its neighbours, which keeps a pod together.
  const place = [];
  const settle = (tier) => tier.forEach((node, index) => (place[node] = (index + 0.5) / tier.length));
  const sortBy = (tier, isGuide) => {
    const mean = new Map(tier.map((node) => {
      const guides = neighbours[node].filter((other) => isGuide(level[other] - level[node]));
      return [node, guides.length ? sum(guides.map((other) => place[other])) / guides.length : place[node]];
    }));
    settle(tier.sort((left, right) => mean.get(left) - mean.get(right)));
  };
  const walked = walk(nodes, neighbours, level);
  for (const tier of tiers) settle(tier.sort((left, right) => walked.get(left) - walked.get(right)));
  for (const tier of tiers.filter(([node]) => level[node] > 1)) sortBy(tier, (rise) => rise < 0);
  for (const tier of tiers.filter(([node]) => level[node] === 0)) sortBy(tier, (rise) => rise > 0);
  return tiers;
}

/** 0 for a host, and for a switch one more than its distance from the network's edge. */
function levels(nodes, neighbours) {
  const level = nodes.map(({ kind }) => (kind === "host" ? 0 : undefined));
  const spreadFrom = (starts) => {
    const queue = starts.filter((node) => level[node] === undefined);
    for (const node of queue) level[node] = 1;
    for (const node of queue) {
      for (const next of neighbours[node]) {
        if (level[next] !== undefined) continue;
        level[next] = level[node] + 1;
        queue.push(next);
      }
    }
  };
  const all = [...nodes.keys()];
  spreadFrom(all.filter((node) => neighbours[node].some((other) => nodes[other].kind === "host")));
  spreadFrom(all.filter((node) => nodes[node].kind === "edge"));
  for (const node of all) spreadFrom([node]);
  return level;
}

/** Numbers the nodes depth first through the lowest two tiers of switches, so that neighbours are near. */
function walk(nodes, neighbours, level) {
  const order = new Map();
  for (const start of nodes.keys()) {
    const stack = [start];
    while (stack.length) {
      const node = stack.pop();
      if (order.has(node)) continue;
      order.set(node, order.size);
      if (level[node] > 2 || level[node] === 0) continue;
      for (const next of [...neighbours[node]].sort((left, right) => right - left)) {
        if (level[next] === 1 || level[next] === 2) stack.push(next);
      }
    }
  }
  return order;
}
