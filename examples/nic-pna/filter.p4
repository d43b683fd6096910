// A NIC's own program: it closes some TCP and UDP ports of its host. Port 0 faces the network, and
// port 1 the host.

#include <core.p4>
#include <pna.p4>

header ethernet_t {
    bit<48> dst;
    bit<48> src;
    bit<16> ether_type;
}

header ipv4_t {
    bit<8> version_and_length;
    bit<64> length_to_ttl;
    bit<8> protocol;
    bit<16> checksum;
    bit<32> src;
    bit<32> dst;
}

header ports_t {
    bit<16> src;
    bit<16> dst;
}

struct headers_t {
    ethernet_t ethernet;
    ipv4_t ipv4;
    ports_t ports;
}

struct metadata_t { }

parser FilterParser(packet_in packet, out headers_t hdr, inout metadata_t meta,
                    in pna_main_parser_input_metadata_t istd) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            0x0800: parse_ipv4;
            default: accept;
        }
    }

    state parse_ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.version_and_length, hdr.ipv4.protocol) {
            (0x45, 6): parse_ports;
            (0x45, 17): parse_ports;
            default: accept;
        }
    }

    state parse_ports {
        packet.extract(hdr.ports);
        transition accept;
    }
}

control FilterPreControl(in headers_t hdr, inout metadata_t meta,
                         in pna_pre_input_metadata_t istd, inout pna_pre_output_metadata_t ostd) {
    apply { }
}

control Filter(inout headers_t hdr, inout metadata_t meta,
               in pna_main_input_metadata_t istd, inout pna_main_output_metadata_t ostd) {
    action refuse() {
        drop_packet();
    }

    table closed_ports {
        key = { hdr.ports.dst: exact; }
        actions = { refuse; NoAction; }
        size = 256;
    }

    apply {
        if (istd.direction == PNA_Direction_t.HOST_TO_NET) {
            send_to_port((PortId_t) 0);
        } else {
            send_to_port((PortId_t) 1);
            if (hdr.ports.isValid()) {
                closed_ports.apply();
            }
        }
    }
}

control FilterDeparser(packet_out packet, in headers_t hdr, in metadata_t meta,
                       in pna_main_output_metadata_t ostd) {
    apply {
        packet.emit(hdr);
    }
}

PNA_NIC(FilterParser(), FilterPreControl(), Filter(), FilterDeparser()) main;
