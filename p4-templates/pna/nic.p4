// A NIC that passes every frame between the network, on port 0, and its host, on port 1.
#include <core.p4>
#include <pna.p4>

struct headers_t {
}

struct metadata_t {
}

parser NicParser(packet_in packet, out headers_t hdr, inout metadata_t meta,
                 in pna_main_parser_input_metadata_t istd) {
    state start {
        transition accept;
    }
}

control NicPreControl(in headers_t hdr, inout metadata_t meta,
                      in pna_pre_input_metadata_t istd, inout pna_pre_output_metadata_t ostd) {
    apply { }
}

control Nic(inout headers_t hdr, inout metadata_t meta,
            in pna_main_input_metadata_t istd, inout pna_main_output_metadata_t ostd) {
    apply {
        if (istd.direction == PNA_Direction_t.NET_TO_HOST) {
            send_to_port((PortId_t) 1);
        } else {
            send_to_port((PortId_t) 0);
        }
    }
}

control NicDeparser(packet_out packet, in headers_t hdr, in metadata_t meta,
                    in pna_main_output_metadata_t ostd) {
    apply { }
}

PNA_NIC(NicParser(), NicPreControl(), Nic(), NicDeparser()) main;
