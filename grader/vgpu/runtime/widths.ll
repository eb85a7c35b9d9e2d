; The entry points for accesses of $WIDTH bytes. The JIT makes one copy of this file a width.

define {i64, i32} @load$WIDTH(i64 %address, i64 %site) {
  %loaded = call {i64, i32} @load(i64 %address, i64 %site, i64 $WIDTH)
  ret {i64, i32} %loaded
}

define void @store$WIDTH(i64 %address, i64 %site, i64 %bits, i32 %taint) {
  call void @store(i64 %address, i64 %site, i64 %bits, i32 %taint, i64 $WIDTH)
  ret void
}
