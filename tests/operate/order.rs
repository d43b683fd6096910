//! Every point at which a deployment can be broken off.

use libtest_mimic::Trial;
use tpc::backend::Manifest;
use tpc::network::entries::{ActionCall, KeyMatch};
use tpc::operate::{
    ActionInfo, Change, Config, Key, Schema, Stage, State, TableInfo, changes, changes_while_closed,
};

use super::project::Project;
use crate::support::needs;

const DICT: &str = "tpc_egress.tpc_closed_table";
const PORTS: [&str; 2] = ["tpc_ingress.tpc_ingress_ports", "tpc_egress.tpc_egress_ports"];
const SIZE: usize = 6;

pub fn trials() -> Vec<Trial> {
    vec![
        needs::trial("operate::order::is_safe_at_every_step", &[], is_safe_at_every_step),
        needs::trial("operate::order::judges_only_when_loaded", &[], judges_only_when_loaded),
        needs::trial("operate::order::is_safe_for_prefixes", &[], is_safe_for_prefixes),
    ]
}

fn call(action: &str, arguments: &[u8]) -> ActionCall {
    ActionCall { action: action.into(), arguments: arguments.iter().map(|&it| it.into()).collect() }
}

fn key(number: u8) -> Key {
    Key { fields: vec![KeyMatch::Exact(number.into())], priority: None }
}

fn random_state(random: &mut fastrand::Rng, manifest: &Manifest) -> State {
    let mut state = State::default();
    let config = call("configure", &[1, random.u8(..3), random.u8(..3), random.u8(..2)]);
    state.tables.entry(Config::table(manifest)).or_default().default = Some(config);
    for _ in 0..SIZE {
        let value = call("set", &[random.u8(..2)]);
        state.tables.entry(DICT.into()).or_default().entries.insert(key(random.u8(..12)), value);
    }
    for table in PORTS {
        let role = call(if random.bool() { "to_edge" } else { "to_fabric" }, &[]);
        state.tables.entry(table.into()).or_default().entries.insert(key(random.u8(..2)), role);
    }
    state
}

fn apply(state: &mut State, change: Change) {
    let tables = &mut state.tables;
    match change {
        Change::Default { table, call } => tables.get_mut(&table).unwrap().default = Some(call),
        Change::Insert { table, key, call } => {
            assert_eq!(tables.get_mut(&table).unwrap().entries.insert(key, call), None);
        }
        Change::Modify { table, key, call } => {
            let entry = &mut tables.get_mut(&table).unwrap().entries[&key];
            assert_ne!(std::mem::replace(entry, call.clone()), call);
        }
        Change::Delete { table, key } => {
            assert!(tables.get_mut(&table).unwrap().entries.shift_remove(&key).is_some());
        }
        other => panic!("{other} is needless"),
    }
    assert!(tables.values().all(|table| table.entries.len() <= SIZE));
}

fn program() -> (Manifest, Schema) {
    let manifest: Manifest =
        serde_json::from_str(&Project::new().run_line("tpc compile --format json", 0).out).unwrap();
    let names = [DICT, PORTS[0], PORTS[1], &Config::table(&manifest), "Ingress.tpc_routes"]
        .map(String::from);
    let tables = names.map(|name| (name, TableInfo { id: 0, keys: Vec::new(), size: SIZE }));
    let parameter_names =
        ["this_switch_id", "zones_rollout", "ports_rollout", "zone"].map(|it| format!("tpc_{it}"));
    let configure =
        ActionInfo { id: 0, parameters: Vec::new(), parameter_names: parameter_names.into() };
    let schema =
        Schema { tables: tables.into(), actions: [("configure".into(), configure)].into() };
    (manifest, schema)
}

/// A switch that has lost its entries, or holds those of other codes, must not judge by a mixture.
fn judges_only_when_loaded() {
    let ((manifest, schema), mut random) = (program(), fastrand::Rng::with_seed(2));
    let config = Config::table(&manifest);
    for round in 0..300 {
        let [mut state, new] = [(); 2].map(|()| random_state(&mut random, &manifest));
        let [is_empty, has_only_ports] = [0, 1].map(|kind| round % 3 == kind);
        for (name, table) in &mut state.tables {
            if is_empty || has_only_ports && !PORTS.contains(&name.as_str()) {
                *table = Default::default();
            }
        }
        let plan = if is_empty || has_only_ports { changes } else { changes_while_closed };
        for (number, (stage, change)) in
            plan(&manifest, &schema, &state, &new).into_iter().enumerate()
        {
            apply(&mut state, change);
            let has_rollout = state.tables[&config].default.is_some();
            // Until it has its rollout, an empty switch follows the one that it was compiled with.
            assert!(has_rollout || !is_empty, "write {number}");
            if stage > Stage::Close && has_rollout && !state.tables[PORTS[0]].entries.is_empty() {
                assert_eq!(state.tables[DICT], new.tables[DICT]);
            }
        }
        assert_eq!(state, new);
    }
}

fn is_safe_at_every_step() {
    let (manifest, schema) = program();
    let enforced = |state: &State| -> Vec<bool> {
        let config = state.tables[&Config::table(&manifest)].default.as_ref().unwrap();
        config.arguments[1..3].iter().map(|it| *it == 2u8.into()).collect()
    };
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let [old, new] = [(); 2].map(|()| random_state(&mut random, &manifest));
        let throughout: Vec<bool> =
            enforced(&old).iter().zip(enforced(&new)).map(|(a, b)| *a && b).collect();
        let mut state = old.clone();
        for (stage, change) in changes(&manifest, &schema, &old, &new) {
            if ![Stage::Relax, Stage::Tighten].contains(&stage) {
                assert_eq!(enforced(&state), throughout);
            }
            apply(&mut state, change);
            for key in (0..12).map(key) {
                let [before, now, after] =
                    [&old, &state, &new].map(|it| it.tables[DICT].entries.get(&key));
                assert!(now == before || now == after);
            }
            let mut resumed = state.clone();
            let rest = changes(&manifest, &schema, &state, &new);
            rest.into_iter().for_each(|(_, change)| apply(&mut resumed, change));
            assert_eq!(resumed, new);
        }
        assert_eq!(state, new);

        // Neither the user's tables nor port tables that the operator fills are emptied.
        let mut without_ports = new.clone();
        without_ports.tables.retain(|name, _| !PORTS.contains(&name.as_str()));
        state.tables.insert("Ingress.tpc_routes".into(), old.tables[DICT].clone());
        assert_eq!(changes(&manifest, &schema, &state, &without_ports), []);
    }
}

/// A shorter prefix must never stand in for a longer one that has yet to come, or has already gone.
fn is_safe_for_prefixes() {
    let ((manifest, mut schema), mut random) = (program(), fastrand::Rng::with_seed(3));
    let prefix = |address: u8, length: u32| {
        let value = (address >> (3 - length) << (3 - length)).into();
        Key { fields: vec![KeyMatch::Prefix { value, length }], priority: None }
    };
    let look_up = |state: &State, address| {
        (0..=3)
            .rev()
            .find_map(|length| state.tables[DICT].entries.get(&prefix(address, length)).cloned())
    };
    for _ in 0..300 {
        let [old, new] = [(); 2].map(|()| {
            let mut state = State::default();
            let entry =
                |_| (prefix(random.u8(..8), random.u32(..=3)), call("set", &[random.u8(..)]));
            state.tables.entry(DICT.into()).or_default().entries =
                (0..SIZE / 2).map(entry).collect();
            state
        });
        let (mut state, mut staged) = (old.clone(), changes(&manifest, &schema, &old, &new));
        // A switch may make one stage's changes in any order.
        random.shuffle(&mut staged);
        staged.sort_by_key(|(stage, _)| *stage);
        for (_, change) in staged {
            apply(&mut state, change);
            for address in 0..8 {
                let [before, now, after] = [&old, &state, &new].map(|it| look_up(it, address));
                assert!(now == before || now == after);
            }
        }
        assert_eq!(state, new);
        let stale = old
            .entries(DICT)
            .filter(|(key, _)| !new.tables[DICT].entries.contains_key(*key))
            .count();
        schema.tables.get_mut(DICT).unwrap().size = new.tables[DICT].entries.len();
        assert_eq!(schema.check_room_for_both(&old, &new).is_ok(), stale == 0);
        schema.tables.get_mut(DICT).unwrap().size = SIZE;
    }
}
