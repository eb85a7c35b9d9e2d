; A NumPy allocator whose fresh memory reads as unset. The first argument is NumPy's context.

define ptr @unset_malloc(ptr %context, i64 %bytes) {
entry:
  %memory = call ptr @libc.malloc(i64 %bytes)
  %words = lshr i64 %bytes, 2
  %has_failed = icmp eq ptr %memory, null
  %is_tiny = icmp eq i64 %words, 0
  %skip = or i1 %has_failed, %is_tiny
  br i1 %skip, label %done, label %each
each:
  %word = phi i64 [0, %entry], [%next, %each]
  %place = getelementptr i32, ptr %memory, i64 %word
  store i32 $UNSET_WORD, ptr %place
  %next = add i64 %word, 1
  %has_more = icmp ult i64 %next, %words
  br i1 %has_more, label %each, label %done
done:
  ret ptr %memory
}

define ptr @unset_calloc(ptr %context, i64 %count, i64 %width) {
  %memory = call ptr @libc.calloc(i64 %count, i64 %width)
  ret ptr %memory
}

define ptr @unset_realloc(ptr %context, ptr %old, i64 %bytes) {
  %memory = call ptr @libc.realloc(ptr %old, i64 %bytes)
  ret ptr %memory
}

define void @unset_free(ptr %context, ptr %memory, i64 %bytes) {
  call void @libc.free(ptr %memory)
  ret void
}

declare ptr @libc.malloc(i64)
declare ptr @libc.calloc(i64, i64)
declare ptr @libc.realloc(ptr, i64)
declare void @libc.free(ptr)
