// Stands for a fixed-function switch: it routes IPv4, and is an INT-MD transit node that can supply
// its node id and its ports. It knows nothing of tpc, and tpc links nothing into it.

#include <core.p4>
#include <v1model.p4>
#include "../common/ipv4.p4"

const bit<16> INT_PORT = 29808;

header udp_t {
    bit<16> src;
    bit<16> dst;
    bit<16> length;
    bit<16> checksum;
}

header int_shim_t {
    bit<8> type_and_npt;
    bit<8> length;
    bit<16> original;
}

header int_md_t {
    bit<4> version;
    bit<1> discard;
    bit<1> hops_exceeded;
    bit<1> mtu_exceeded;
    bit<12> reserved;
    bit<5> hop_ml;
    bit<8> remaining_hops;
    bit<16> instructions;
    bit<48> domain;
}

header word_t {
    bit<32> value;
}

struct headers_t {
    ethernet_t ethernet;
    ipv4_t ipv4;
    udp_t udp;
    int_shim_t shim;
    int_md_t int_md;
    word_t node_id;
    word_t interfaces;
}

struct metadata_t { }

parser CoreParser(packet_in packet, out headers_t hdr, inout metadata_t meta,
                  inout standard_metadata_t standard_metadata) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHERTYPE_IPV4: parse_ipv4;
            default: accept;
        }
    }

    state parse_ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl, hdr.ipv4.fragment_offset, hdr.ipv4.protocol) {
            (5, 0, PROTOCOL_UDP): parse_udp;
            default: accept;
        }
    }

    state parse_udp {
        packet.extract(hdr.udp);
        transition select(hdr.udp.dst) {
            INT_PORT: parse_int;
            default: accept;
        }
    }

    state parse_int {
        packet.extract(hdr.shim);
        packet.extract(hdr.int_md);
        transition accept;
    }
}

control CoreIngress(inout headers_t hdr, inout metadata_t meta,
                    inout standard_metadata_t standard_metadata) {
    action drop() {
        mark_to_drop(standard_metadata);
    }

    action forward(bit<9> port) {
        standard_metadata.egress_spec = port;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    }

    table routes {
        key = { hdr.ipv4.dst: lpm; }
        actions = { forward; drop; }
        default_action = drop();
        size = 1024;
    }

    apply {
        if (hdr.ipv4.isValid() && hdr.ipv4.ttl > 1 && hdr.ipv4.ihl == 5) {
            routes.apply();
        } else {
            drop();
        }
    }
}

control CoreEgress(inout headers_t hdr, inout metadata_t meta,
                   inout standard_metadata_t standard_metadata) {
    action set_node_id(bit<32> id) {
        hdr.node_id.setValid();
        hdr.node_id.value = id;
    }

    table identity {
        actions = { set_node_id; }
        default_action = set_node_id(0xFFFFFFFF);
    }

    apply {
        if (!hdr.int_md.isValid()) {
            return;
        }
        if (hdr.int_md.remaining_hops == 0) {
            hdr.int_md.hops_exceeded = 1;
        } else if (hdr.int_md.instructions == 0x8000 || hdr.int_md.instructions == 0xC000) {
            identity.apply();
            if (hdr.int_md.instructions == 0xC000) {
                hdr.interfaces.setValid();
                hdr.interfaces.value = (bit<16>)standard_metadata.ingress_port ++ (bit<16>)standard_metadata.egress_port;
            }
            hdr.int_md.remaining_hops = hdr.int_md.remaining_hops - 1;
            hdr.shim.length = hdr.shim.length + (bit<8>)hdr.int_md.hop_ml;
            hdr.udp.length = hdr.udp.length + ((bit<16>)hdr.int_md.hop_ml << 2);
            hdr.ipv4.total_length = hdr.ipv4.total_length + ((bit<16>)hdr.int_md.hop_ml << 2);
        }
        hdr.udp.checksum = 0;
    }
}

control NoVerification(inout headers_t hdr, inout metadata_t meta) {
    apply { }
}

control UpdateChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum(hdr.ipv4.isValid(), IPV4_CHECKSUM_FIELDS(hdr.ipv4), hdr.ipv4.checksum,
                        HashAlgorithm.csum16);
    }
}

control CoreDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

V1Switch(CoreParser(), NoVerification(), CoreIngress(), CoreEgress(), UpdateChecksum(),
         CoreDeparser()) main;
