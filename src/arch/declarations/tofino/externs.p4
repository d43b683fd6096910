// Tofino's externs, apart from the actions on registers. Programs may pass arguments by name, so
// the names of parameters are part of the interface.

match_kind { range, selector, atcam_partition_index }
#ifdef _TOFINO2_P4_BASE_
match_kind { dleft_hash }
#endif

// Functions.
extern T min<T>(in T t1, in T t2);
extern T max<T>(in T t1, in T t2);
extern void funnel_shift_right<T>(inout T dst, in T src1, in T src2, int shift_amount);
extern bit<32> sizeInBits<H>(in H h);
extern bit<32> sizeInBytes<H>(in H h);
extern void invalidate<T>(in T field);
extern bool is_validated<T>(in T field);
extern T port_metadata_unpack<T>(packet_in pkt);

// In parsers and deparsers.
extern Checksum {
    Checksum();
    void add<T>(in T data);
    void subtract<T>(in T data);
    void subtract_all_and_deposit<T>(out T residual);
    bit<16> get();
    bool verify();
    bit<16> update<T>(in T data, @optional in bool zeros_as_ones);
}
extern ParserPriority { ParserPriority(); void set(in bit<3> prio); }
extern ParserCounter {
    ParserCounter();
    void increment(in bit<8> value);
    void decrement(in bit<8> value);
    bool is_zero();
    bool is_negative();
    void set<T>(in T value);
#ifdef _TOFINO2_P4_BASE_
    void set<T>(in T field, in bit<8> max, in bit<8> rotate, in bit<8> mask, in bit<8> add);
    void push<T>(in T value, @optional bool update_with_top);
    void push<T>(in T field, in bit<8> max, in bit<8> rotate, in bit<8> mask, in bit<8> add,
                 @optional bool update_with_top);
    void pop();
#else
    void set<T>(in T field, in bit<8> max, in bit<8> rotate, in bit<3> mask, in bit<8> add);
#endif
}
extern Mirror {
    Mirror();
    Mirror(MirrorType_t mirror_type);
    void emit(in MirrorId_t session_id);
    void emit<T>(in MirrorId_t session_id, in T hdr);
}
extern Resubmit {
    Resubmit();
    Resubmit(ResubmitType_t resubmit_type);
    void emit();
    void emit<T>(in T hdr);
}
extern Digest<T> { Digest(); Digest(DigestType_t digest_type); void pack(in T data); }

// Hashes.
enum HashAlgorithm_t { IDENTITY, RANDOM, XOR8, XOR16, XOR32, CRC8, CRC16, CRC32, CRC64, CUSTOM }
extern CRCPolynomial<T> {
    CRCPolynomial(T coeff, bool reversed, bool msb, bool extended, T init, T xor);
}
extern Hash<W> {
    Hash(HashAlgorithm_t algo);
    Hash(HashAlgorithm_t algo, CRCPolynomial<_> poly);
    W get<D>(in D data);
}
extern Random<W> { Random(); W get(); }

// Counters and meters.
#define TPC_ADJUST @optional in bit<32> adjust_byte_count
#define TPC_COLORS bit<8> red, bit<8> yellow, bit<8> green
#ifdef _TOFINO2_P4_BASE_
#define TPC_ACCOUNTING , @optional bool true_egress_accounting
#else
#define TPC_ACCOUNTING
#endif
enum CounterType_t { PACKETS, BYTES, PACKETS_AND_BYTES }
enum MeterType_t { PACKETS, BYTES }
enum bit<8> MeterColor_t { GREEN = 0, YELLOW = 1, RED = 3 }
extern Counter<W, I> {
    Counter(bit<32> size, CounterType_t type TPC_ACCOUNTING);
    void count(in I index, TPC_ADJUST);
}
extern DirectCounter<W> { DirectCounter(CounterType_t type TPC_ACCOUNTING); void count(TPC_ADJUST); }
extern Meter<I> {
    Meter(bit<32> size, MeterType_t type TPC_ACCOUNTING);
    Meter(bit<32> size, MeterType_t type, TPC_COLORS TPC_ACCOUNTING);
    bit<8> execute(in I index, TPC_ADJUST);
    bit<8> execute(in I index, in MeterColor_t color, TPC_ADJUST);
}
extern DirectMeter {
    DirectMeter(MeterType_t type TPC_ACCOUNTING);
    DirectMeter(MeterType_t type, TPC_COLORS TPC_ACCOUNTING);
    bit<8> execute(TPC_ADJUST);
    bit<8> execute(in MeterColor_t color, TPC_ADJUST);
}
#undef TPC_ACCOUNTING
#undef TPC_COLORS
#undef TPC_ADJUST

// Filters.
extern Lpf<T, I> { Lpf(bit<32> size); T execute(in T val, in I index); }
extern DirectLpf<T> { DirectLpf(); T execute(in T val); }
extern Wred<T, I> {
    Wred(bit<32> size, bit<8> drop_value, bit<8> no_drop_value);
    bit<8> execute(in T val, in I index);
}
extern DirectWred<T> { DirectWred(bit<8> drop_value, bit<8> no_drop_value); bit<8> execute(in T val); }

// Registers.
#ifdef _TOFINO2_P4_BASE_
#define TPC_CLEAR void clear(in T value, @optional in T busy);
#else
#define TPC_CLEAR
#endif
extern Register<T, I> {
    Register(bit<32> size);
    Register(bit<32> size, T initial_value);
    T read(in I index);
    T write(in I index, in T value);
    TPC_CLEAR
}
extern DirectRegister<T> {
    DirectRegister();
    DirectRegister(T initial_value);
    T read();
    T write(in T value);
    TPC_CLEAR
}
#undef TPC_CLEAR
extern RegisterParam<T> { RegisterParam(T initial_value); T read(); }

#define TPC_FOUR_BYTES bit<8>, bit<8>, bit<8>, bit<8>
enum MathOp_t { MUL, SQR, SQRT, DIV, RSQR, RSQRT }
extern MathUnit<T> {
    MathUnit(MathOp_t op, int factor);
    MathUnit(MathOp_t op, int A, int B);
    MathUnit(bool invert, int<2> shift, int<6> scale,
             tuple<TPC_FOUR_BYTES, TPC_FOUR_BYTES, TPC_FOUR_BYTES, TPC_FOUR_BYTES> data);
    T execute(in T x);
}
#undef TPC_FOUR_BYTES

// What a table may name in its properties.
enum SelectorMode_t { FAIR, RESILIENT }
extern ActionProfile { ActionProfile(bit<32> size); }
extern ActionSelector {
    ActionSelector(bit<32> size, Hash<_> hash, SelectorMode_t mode);
    ActionSelector(bit<32> size, Hash<_> hash, SelectorMode_t mode, Register<bit<1>, _> reg);
    ActionSelector(ActionProfile action_profile, Hash<_> hash, SelectorMode_t mode,
                   bit<32> max_group_size, bit<32> num_groups);
    ActionSelector(ActionProfile action_profile, Hash<_> hash, SelectorMode_t mode,
                   Register<bit<1>, _> reg, bit<32> max_group_size, bit<32> num_groups);
}
extern SelectorAction {
    SelectorAction(ActionSelector sel);
    abstract void apply(inout bit<1> value, @optional out bit<1> rv);
    bit<1> execute(@optional in bit<32> index);
}
extern Atcam { Atcam(@optional bit<32> number_partitions); }
extern Alpm {
    Alpm(@optional bit<32> number_partitions, @optional bit<32> subtrees_per_partition,
         @optional bit<32> atcam_subset_width, @optional bit<32> shift_granularity);
}

#ifdef _TOFINO2_P4_BASE_
extern IdleTimeout { IdleTimeout(); }
extern Pktgen { Pktgen(); void emit<T>(in T hdr); }
#endif
