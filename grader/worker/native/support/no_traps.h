// Unoptimised, a function that lacks its return just returns. From version 13 on GCC would stop
// the program there, and a mark would depend on the compiler.

#if __GNUC__ >= 13
#pragma GCC optimize("no-unreachable-traps")
#endif
