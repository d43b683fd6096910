// The page of `tpc cover`: nodes, their containers and their facts. A level is made when it is first opened.

const model = JSON.parse(document.getElementById("model").textContent);
const figures = (...cells) => cells.map((cell) => html("span", { class: "figure" }, cell));
const missedOnly = html("input", { type: "checkbox", id: "missed-only" });

function tally(part) {
  const bar = html("span", { class: "bar" }, html("span", { style: `width: ${part.percent}%` }));
  const counts = [part.total, part.hit, part.missed].map((count) => count.toLocaleString("en"));
  return [figures(...counts, `${part.percent.toFixed(1)}%`), bar];
}

function branch(kind, part, children) {
  const row = html("summary", { class: "row" }, html("span", { class: "name" }, part.name), tally(part));
  const details = html("details", { class: `${kind} ${part.missed ? "" : "hit"}`, "data-name": part.name }, row);
  row.addEventListener("click", () => fill(details, {}, children()), { once: true });
  return details;
}

function advice(fact) {
  if (fact.status === "reachable") return [`${fact.from} sends ${fact.packet}: ${fact.path}`, html("pre", {}, fact.frame)];
  return fact.status === "unreachable" ? "No packet from a host meets it." : `No packet is known: ${fact.reason}.`;
}

const leaf = (fact) =>
  html("div", { class: `fact ${fact.by.length ? "hit" : "missed"}`, "data-name": fact.name },
    html("code", {}, fact.name),
    html("span", { class: fact.by.length ? "delivered" : "failed" }, fact.by.join(", ") || "missed"),
    fact.status && html("div", { class: "faint advice" }, advice(fact)));

const container = (part) => branch("container", part, () => part.facts.map(leaf));

const tree = html("div", { id: "tree" },
  html("div", { class: "row faint" }, html("span", { class: "name" }), figures("total", "hit", "missed", "coverage"), html("span", { class: "bar blank" })),
  model.nodes.map((node) => branch("branch", node, () => node.containers.map(container))),
  html("div", { class: "row" }, html("b", { class: "name" }, "all"), tally(model)));
missedOnly.addEventListener("change", () => tree.classList.toggle("missed-only", missedOnly.checked));

document.title = "tpc cover";
fill(document.getElementById("summary"), {}, [
  html("h1", {}, "tpc cover"),
  html("span", {}, `${model.hit.toLocaleString("en")} of ${counted(model.total, "fact")}, ${model.percent.toFixed(1)}%`),
  Object.entries(model.by).map(([check, count]) => html("span", { class: "faint" }, `${count.toLocaleString("en")} by ${check}`)),
]);
fill(document.getElementById("detail"), {}, [
  html("label", {}, missedOnly, " Show only what is missed"),
  tree,
  model.unfired?.length > 0 && [
    html("h2", {}, "Statements that no scenario fires"),
    model.unfired.map((it) => html("p", { class: "alert reported unfired" }, html("span", {}, `${it.file}:${it.line}`), html("code", {}, it.text))),
  ],
]);
