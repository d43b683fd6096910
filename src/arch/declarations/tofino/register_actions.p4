// The small programs that update a register's cell.

#ifndef _TOFINO2_P4_BASE_

#define TPC_METHODS \
    abstract void apply(inout T value, @optional out U rv); \
    U predicate(@optional in bool cmplo, @optional in bool cmphi);
extern RegisterAction<T, I, U> {
    RegisterAction(Register<_, _> reg);
    U execute(in I index);
    U execute_log();
    TPC_METHODS
}
extern DirectRegisterAction<T, U> {
    DirectRegisterAction(DirectRegister<T> reg);
    U execute();
    TPC_METHODS
}
#undef TPC_METHODS

#else

// On Tofino 2 an action has up to four results. Each kind comes with results of one type, and with
// two, three or four results of their own types. `REST` is the results after the first.
#define TPC_REST1 @optional out U1 rv2, @optional out U1 rv3, @optional out U1 rv4
#define TPC_REST2 out U2 rv2
#define TPC_REST3 TPC_REST2, out U3 rv3
#define TPC_REST4 TPC_REST3, out U4 rv4
#define TPC_EACH(KIND, name) \
    KIND(name, TPC_REST1, U1) \
    KIND(name##2, TPC_REST2, U1, U2) \
    KIND(name##3, TPC_REST3, U1, U2, U3) \
    KIND(name##4, TPC_REST4, U1, U2, U3, U4)

#define TPC_EXTREME(name, value_bits, mask_bits, index_bits) \
    bit<value_bits> name<I>(in I val, in bit<mask_bits> mask, @optional out bit<index_bits> index, \
                            @optional in int<9> postmod);
#define TPC_HELPERS \
    U address<U>(@optional bit<1> subword); \
    U predicate<U>(@optional in bool cmp0, @optional in bool cmp1, @optional in bool cmp2, \
                   @optional in bool cmp3); \
    TPC_EXTREME(min8, 8, 16, 4) TPC_EXTREME(max8, 8, 16, 4) \
    TPC_EXTREME(min16, 16, 8, 3) TPC_EXTREME(max16, 16, 8, 3)

#define TPC_INDEXED(name, REST, ...) extern name<T, H, __VA_ARGS__> { \
    name(Register<_, _> reg); \
    abstract void apply(inout T value, @optional out U1 rv1, REST); \
    U1 execute(@optional in H index, REST); \
    U1 execute_log(REST); \
    U1 enqueue(REST);  U1 dequeue(REST);  U1 push(REST);  U1 pop(REST); \
    void sweep(@optional in U1 busy); \
    TPC_HELPERS }
#define TPC_DIRECT(name, REST, ...) extern name<T, __VA_ARGS__> { \
    name(DirectRegister<T> reg); \
    abstract void apply(inout T value, @optional out U1 rv1, REST); \
    U1 execute(REST); \
    TPC_HELPERS }
#define TPC_LEARNING(name, REST, ...) extern name<T, H, D, __VA_ARGS__> { \
    name(Register<T, H> reg); \
    abstract void apply(inout T value, in D digest, in bool learn, @optional out U1 rv1, REST); \
    U1 execute(in H index, REST); \
    TPC_HELPERS }

TPC_EACH(TPC_INDEXED, RegisterAction)
TPC_EACH(TPC_INDEXED, MinMaxAction)
TPC_EACH(TPC_DIRECT, DirectRegisterAction)
TPC_EACH(TPC_LEARNING, LearnAction)

#undef TPC_LEARNING
#undef TPC_DIRECT
#undef TPC_INDEXED
#undef TPC_HELPERS
#undef TPC_EXTREME
#undef TPC_EACH
#undef TPC_REST4
#undef TPC_REST3
#undef TPC_REST2
#undef TPC_REST1

#endif
