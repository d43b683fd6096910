// Routes IPv4 behind an access list, and carries it across the fabric under a label.

#include <core.p4>
#include <v1model.p4>
#include "ipv4.p4"

const bit<16> ETHERTYPE_LABEL = 0x8847;

header label_t {
    bit<16> id;
}

struct headers_t {
    ethernet_t ethernet;
    label_t label;
    ipv4_t ipv4;
}

struct metadata_t { }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta,
             inout standard_metadata_t standard_metadata) {
    state start {
        packet.extract(hdr.ethernet);
        // Only the fabric's ports, from 3 on, take a label.
        transition select(hdr.ethernet.ether_type, standard_metadata.ingress_port) {
            (ETHERTYPE_LABEL, 3 .. 4): parse_label;
            (ETHERTYPE_IPV4, _): parse_ipv4;
            default: accept;
        }
    }

    state parse_label {
        packet.extract(hdr.label);
        transition parse_ipv4;
    }

    state parse_ipv4 {
        packet.extract(hdr.ipv4);
        transition accept;
    }
}

control Guard(inout headers_t hdr, inout metadata_t meta,
                inout standard_metadata_t standard_metadata) {
    action drop() {
        mark_to_drop(standard_metadata);
    }

    action forward(bit<9> port) {
        standard_metadata.egress_spec = port;
    }

    action push(bit<16> id, bit<9> port) {
        hdr.label.setValid();
        hdr.label.id = id;
        hdr.ethernet.ether_type = ETHERTYPE_LABEL;
        standard_metadata.egress_spec = port;
    }

    action pop() {
        hdr.label.setInvalid();
        hdr.ethernet.ether_type = ETHERTYPE_IPV4;
    }

    table labels {
        key = { hdr.label.id: exact; }
        actions = { forward; pop; drop; }
        default_action = drop();
    }

    table routes {
        key = { hdr.ipv4.dst: lpm; }
        actions = { forward; push; drop; }
        default_action = drop();
    }

    table access {
        key = {
            standard_metadata.ingress_port: ternary;
            hdr.ipv4.dst: lpm;
            hdr.ipv4.protocol: ternary;
        }
        actions = { drop; NoAction; }
    }

    apply {
        if (!hdr.ipv4.isValid()) {
            drop();
            exit;
        }
        if (hdr.label.isValid()) {
            labels.apply();
        }
        if (!hdr.label.isValid()) {
            routes.apply();
            access.apply();
        }
    }
}

control NoEgress(inout headers_t hdr, inout metadata_t meta,
               inout standard_metadata_t standard_metadata) {
    apply { }
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply { }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

V1Switch(Parse(), NoChecksum(), Guard(), NoEgress(), NoChecksum(), Deparse()) main;
