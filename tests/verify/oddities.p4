// A header that is not whole bytes, and a register of structs that ingress writes and egress reads.

#include <core.p4>
#include <v1model.p4>

header odd_t { bit<8> a; bit<8> b; bit<3> rest; }
struct cell_t { bit<8> value; }
struct headers_t { odd_t odd; }
struct metadata_t { }

register<cell_t>(4) cells;

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.odd);
        transition accept;
    }
}

control Write(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        cell_t cell = { hdr.odd.a ^ 0x5a };
        cells.write(1, cell);
    }
}

control Read(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        cell_t cell;
        cells.read(cell, 1);
        hdr.odd.b = cell.value;
    }
}

control Nothing(inout headers_t hdr, inout metadata_t meta) {
    apply { }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply { packet.emit(hdr); }
}

V1Switch(Parse(), Nothing(), Write(), Read(), Nothing(), Deparse()) main;
