// The blocks of a Tofino pipeline, and the packages that hold them.

#ifdef _TOFINO2_P4_ARCH_
#include <tofino2_base.p4>
#define TPC_T1_OPTIONAL
#else
#include <tofino1_base.p4>
#define TPC_T1_OPTIONAL @optional
#endif

parser IngressParserT<H, M>(
    packet_in pkt, out H hdr, out M ig_md,
    TPC_T1_OPTIONAL out ingress_intrinsic_metadata_t ig_intr_md,
    @optional out ingress_intrinsic_metadata_for_tm_t ig_intr_md_for_tm,
    @optional out ingress_intrinsic_metadata_from_parser_t ig_intr_md_from_prsr);
control IngressT<H, M>(
    inout H hdr, inout M ig_md,
    TPC_T1_OPTIONAL in ingress_intrinsic_metadata_t ig_intr_md,
    TPC_T1_OPTIONAL in ingress_intrinsic_metadata_from_parser_t ig_intr_md_from_prsr,
    TPC_T1_OPTIONAL inout ingress_intrinsic_metadata_for_deparser_t ig_intr_md_for_dprsr,
    TPC_T1_OPTIONAL inout ingress_intrinsic_metadata_for_tm_t ig_intr_md_for_tm
#ifdef _TOFINO2_P4_ARCH_
    , @optional in ghost_intrinsic_metadata_t gh_intr_md
#endif
    );
control IngressDeparserT<H, M>(
    packet_out pkt, inout H hdr, in M metadata,
    TPC_T1_OPTIONAL in ingress_intrinsic_metadata_for_deparser_t ig_intr_md_for_dprsr,
    @optional in ingress_intrinsic_metadata_t ig_intr_md);

parser EgressParserT<H, M>(
    packet_in pkt, out H hdr, out M eg_md,
    TPC_T1_OPTIONAL out egress_intrinsic_metadata_t eg_intr_md,
    @optional out egress_intrinsic_metadata_from_parser_t eg_intr_md_from_prsr,
    @optional out egress_intrinsic_metadata_for_deparser_t eg_intr_md_for_dprsr);
control EgressT<H, M>(
    inout H hdr, inout M eg_md,
    TPC_T1_OPTIONAL in egress_intrinsic_metadata_t eg_intr_md,
    TPC_T1_OPTIONAL in egress_intrinsic_metadata_from_parser_t eg_intr_md_from_prsr,
    TPC_T1_OPTIONAL inout egress_intrinsic_metadata_for_deparser_t eg_intr_md_for_dprsr,
    TPC_T1_OPTIONAL inout egress_intrinsic_metadata_for_output_port_t eg_intr_md_for_oport);
control EgressDeparserT<H, M>(
    packet_out pkt, inout H hdr, in M metadata,
    TPC_T1_OPTIONAL in egress_intrinsic_metadata_for_deparser_t eg_intr_md_for_dprsr,
    @optional in egress_intrinsic_metadata_t eg_intr_md,
    @optional in egress_intrinsic_metadata_from_parser_t eg_intr_md_from_prsr);
#undef TPC_T1_OPTIONAL

#ifdef _TOFINO2_P4_ARCH_
control GhostT(in ghost_intrinsic_metadata_t gh_intr_md);
#endif

package Pipeline<IH, IM, EH, EM>(
    IngressParserT<IH, IM> ingress_parser, IngressT<IH, IM> ingress,
    IngressDeparserT<IH, IM> ingress_deparser,
    EgressParserT<EH, EM> egress_parser, EgressT<EH, EM> egress,
    EgressDeparserT<EH, EM> egress_deparser
#ifdef _TOFINO2_P4_ARCH_
    , @optional GhostT ghost
#endif
    );

#define TPC_TYPES(n) IH##n, IM##n, EH##n, EM##n
#define TPC_SWITCH(name, Pipe) \
    package name<TPC_TYPES(0), TPC_TYPES(1), TPC_TYPES(2), TPC_TYPES(3)>( \
        Pipe<TPC_TYPES(0)> pipe0, @optional Pipe<TPC_TYPES(1)> pipe1, \
        @optional Pipe<TPC_TYPES(2)> pipe2, @optional Pipe<TPC_TYPES(3)> pipe3);
TPC_SWITCH(Switch, Pipeline)

// On Tofino 1, each of a pipe's 18 parsers may run a program of its own.
#ifndef _TOFINO2_P4_ARCH_
#define TPC_MORE(P, a, b, c, d) \
    @optional P<H, M> prsr##a, @optional P<H, M> prsr##b, \
    @optional P<H, M> prsr##c, @optional P<H, M> prsr##d
#define TPC_PARSERS(name, P) package name<H, M>( \
    P<H, M> prsr0, @optional P<H, M> prsr1, TPC_MORE(P, 2, 3, 4, 5), TPC_MORE(P, 6, 7, 8, 9), \
    TPC_MORE(P, 10, 11, 12, 13), TPC_MORE(P, 14, 15, 16, 17));
TPC_PARSERS(IngressParsers, IngressParserT)
TPC_PARSERS(EgressParsers, EgressParserT)
package MultiParserPipeline<IH, IM, EH, EM>(
    IngressParsers<IH, IM> ig_prsr, IngressT<IH, IM> ingress,
    IngressDeparserT<IH, IM> ingress_deparser,
    EgressParsers<EH, EM> eg_prsr, EgressT<EH, EM> egress, EgressDeparserT<EH, EM> egress_deparser);
TPC_SWITCH(MultiParserSwitch, MultiParserPipeline)
#undef TPC_PARSERS
#undef TPC_MORE
#endif
#undef TPC_SWITCH
#undef TPC_TYPES
