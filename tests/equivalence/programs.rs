//! Edits that make the source routers recirculate, clone or need the prefix, and still forward as they did.

pub type Edits = Vec<(&'static str, &'static str)>;

/// With room for another header before Ethernet, so that the prefix is kept for frames that have it.
pub const WRAPPING: [(&str, &str); 2] = [
    ("struct headers_t {", "struct headers_t { ports_t wrapper;"),
    ("packet.emit(hdr.ethernet);", "packet.emit(hdr.wrapper); packet.emit(hdr.ethernet);"),
];

/// Each switch does its work in one pass, and sends the packet on in another. The port waits in a byte
/// of the source address.
pub fn recirculating(on_tofino: bool) -> Edits {
    let mut edits = vec![
        (
            "ETHERTYPE_ROUTE: parse_step;",
            "ETHERTYPE_ROUTE: parse_step; ETHERTYPE_IPV4: parse_ipv4;",
        ),
        (
            "hdr.route.pop_front(1);",
            "hdr.ethernet.src[15:8] = (bit<8>) hdr.route[0].port; hdr.route.pop_front(1);",
        ),
    ];
    let condition = "if (hdr.ipv4.isValid() && hdr.route[0].port != 0) {";
    edits.extend(match on_tofino {
        true => [
            (
                condition,
                "if (hdr.ethernet.src[15:8] != 0) {
                    ig_tm_md.ucast_egress_port = (bit<9>) hdr.ethernet.src[15:8];
                    hdr.ethernet.src[15:8] = 0;
                } else if (hdr.ipv4.isValid() && hdr.route[0].port != 0) {",
            ),
            ("            leave_by_first_step();", "ig_tm_md.ucast_egress_port = 68;"),
        ],
        false => [
            (
                condition,
                "if (hdr.ethernet.src[15:8] != 0) {
                    standard_metadata.egress_spec = (bit<9>) hdr.ethernet.src[15:8];
                    hdr.ethernet.src[15:8] = 0;
                } else if (hdr.ipv4.isValid() && hdr.route[0].port != 0) {",
            ),
            (
                "standard_metadata) {\n    apply { }",
                "standard_metadata) {
                apply { if (hdr.ethernet.src[15:8] != 0) { recirculate_preserving_field_list(0); } }",
            ),
        ],
    });
    edits
}

/// The last switch's egress clones each packet, by the session that has its port's number.
pub fn cloning(on_tofino: bool) -> Edits {
    if !on_tofino {
        return vec![(
            "standard_metadata) {\n    apply { }",
            "standard_metadata) { apply {
                if (standard_metadata.instance_type == 0 && hdr.ethernet.ether_type == ETHERTYPE_IPV4) {
                    clone(CloneType.E2E, (bit<32>) standard_metadata.egress_port);
                }
            }",
        )];
    }
    vec![
        (
            "struct metadata_t { }",
            "header copy_t { bit<8> sign; } struct metadata_t { MirrorId_t session; bit<8> sign; copy_t copy; }",
        ),
        (
            "packet.extract(eg_intr_md);",
            "packet.extract(eg_intr_md);
                transition select(packet.lookahead<bit<8>>()) { 0xEE: copied; default: framed; }
            }
            state copied { packet.extract(meta.copy); transition framed; }
            state framed {",
        ),
        (
            "eg_port_md) {\n    apply { }",
            "eg_port_md) { apply {
                if (!meta.copy.isValid() && hdr.ethernet.ether_type == ETHERTYPE_IPV4) {
                    eg_dprsr_md.mirror_type = 1;
                    meta.session = (MirrorId_t) eg_intr_md.egress_port;
                    meta.sign = 0xEE;
                }
            }",
        ),
        (
            "eg_dprsr_md) {\n    apply {",
            "eg_dprsr_md) { Mirror() mirror; apply {
                if (eg_dprsr_md.mirror_type == 1) { mirror.emit<copy_t>(meta.session, { meta.sign }); }",
        ),
    ]
}
