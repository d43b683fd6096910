// Names and shapes that collide with the linker's own.
#define V1MODEL_VERSION 20200408
#include <core.p4>
#include <v1model.p4>

#define size 3
#define range exact
#define tpc_std std

header hdr { bit<48> destination; bit<48> source; bit<16> type; }
header cpu_t { bit<8> reason; }
struct tpc_headers_t { cpu_t cpu; hdr meta; }

parser Parse(packet_in packet, out tpc_headers_t h, inout tpc_headers_t m, inout standard_metadata_t std) {
    state start { transition select(std.ingress_port) { size: cpu; default: ethernet; } }
    state cpu { packet.extract(h.cpu); transition ethernet; }
    state ethernet { packet.extract(h.meta); transition accept; }
}

control Both<T>(inout tpc_headers_t h, inout T m, inout standard_metadata_t tpc_std)(bit<48> added) {
    apply {
        if (!h.meta.isValid()) { return; }
        h.meta.source = h.meta.source + added;
        h.cpu.setInvalid();
        std.egress_spec = (bit<9>) h.meta.destination[1:0];
        if (std.egress_spec == size) { h.cpu = { 7 }; exit; }
        h.meta.type = h.meta.type | 0x4000;
    }
}
control Nothing(inout tpc_headers_t h, inout tpc_headers_t m) { apply { } }
control Deparse(packet_out packet, in tpc_headers_t h) { apply { packet.emit(h); } }

Both<tpc_headers_t>(1) tpc_ingress;

@pkginfo(name = "awkward")
V1Switch<tpc_headers_t, tpc_headers_t>(p = Parse(), vr = Nothing(), ig = tpc_ingress,
    eg = Both<tpc_headers_t>(size), ck = Nothing(), dep = Deparse()) main;
