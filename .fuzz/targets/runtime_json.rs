#![no_main]

tpc_fuzz::fuzzer!(runtime_json);
