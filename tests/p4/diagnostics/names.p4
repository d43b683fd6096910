#include <v1model.p4>
header word_t { bit<16> value; }
struct headers_t { word_t word; wrod_t other; }
struct meta_t { word_t word; }
control Ingress() { apply {} }
parser Parse(packet_in packet, out meta_t meta) {
    state start {
        packet.extrct(meta.word);
        verify(true, error.NoMtch);
        transition parse_wrod;
    }
    state parse_word { transition accept; }
}
control Forward(inout meta_t meta, inout standard_metadata_t sm) {
    action drop() { mark_to_drop(sm); later(); }
    action unlisted() {}
    table look {
        key = { meta.word.vaule: exact; sm.ingress_port: exatc; }
        actions = { drop; }
        default_action = unlisted();
    }
    apply {
        sm.egres_spec = 1;
        meta.word.setvalid();
        mtea.word.value = 1;
    }
}
action later() {}
