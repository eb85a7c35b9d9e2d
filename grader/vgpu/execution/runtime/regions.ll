; A region is one allocation, or one shared or local array.

; Data, marks, stamps, second stamps, size, and the distance from one thread's copy to the next.
; Memory that threads cannot race on has no stamps.
%Region = type { ptr, ptr, ptr, ptr, i64, i64, [2 x i64] }

define internal ptr @data_at(ptr %region, i64 %offset) alwaysinline {
  %data = load ptr, ptr %region
  %place = getelementptr i8, ptr %data, i64 %offset
  ret ptr %place
}

define internal ptr @marks_at(ptr %region, i64 %offset) alwaysinline {
  %field = getelementptr %Region, ptr %region, i64 0, i32 1
  %marks = load ptr, ptr %field
  %place = getelementptr i8, ptr %marks, i64 %offset
  ret ptr %place
}

define internal i1 @is_private(ptr %region) alwaysinline {
  %stamps = call ptr @stamp_place(ptr %region, i64 0)
  %is_private = icmp eq ptr %stamps, null
  ret i1 %is_private
}

define internal i64 @own_copy(ptr %region, i64 %offset) alwaysinline {
  %field = getelementptr %Region, ptr %region, i64 0, i32 5
  %stride = load i64, ptr %field
  %thread = load i64, ptr @thread
  %start = mul i64 %thread, %stride
  %own = add i64 %start, %offset
  ret i64 %own
}

define internal i64 @offset_in(i64 %address, i64 %offset_bits) alwaysinline {
  %range = shl i64 1, %offset_bits
  %biased = urem i64 %address, %range
  %bias = lshr i64 %range, 1
  %offset = sub i64 %biased, %bias
  ret i64 %offset
}

; Inside and aligned, in one comparison: a rotation moves stray low bits to the top.
define internal i1 @fits(ptr %region, i64 %offset, i64 %shift) alwaysinline {
  %field = getelementptr %Region, ptr %region, i64 0, i32 4
  %size = load i64, ptr %field
  %index = call i64 @llvm.fshr.i64(i64 %offset, i64 %offset, i64 %shift)
  %elements = lshr i64 %size, %shift
  %fits = icmp ult i64 %index, %elements
  ret i1 %fits
}

; What shortcuts.ll looks at: the tables, or empty ones while a warp is sampled.
@short_regions = global ptr null
@short_block_regions = global ptr null
@no_regions = global ptr null

; Whether the running thread may overwrite this stamp of shared memory unchecked.
define internal i1 @is_settled(i64 %stamp) alwaysinline {
  %barrier_floor = load i64, ptr @barrier_floor
  %is_past = icmp ult i64 %stamp, %barrier_floor
  %is_own = call i1 @is_own(i64 %stamp)
  %is_settled = or i1 %is_past, %is_own
  ret i1 %is_settled
}

declare i64 @llvm.fshr.i64(i64, i64, i64)
