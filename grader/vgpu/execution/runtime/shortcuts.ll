; Plain accesses of $WIDTH bytes. The JIT makes one copy of this file a width.
; Each path does what access.ll would do in one common case, and leaves the rest to it.

; A word's stamp. Two words that differ give one that no shortcut takes.
define internal i64 @stamp$WIDTH(ptr %place) alwaysinline {
  %first = load i64, ptr %place
  %last_place = getelementptr i64, ptr %place, i64 $MORE_WORDS
  %last = load i64, ptr %last_place
  %agree = icmp eq i64 %first, %last
  %stamp = select i1 %agree, i64 %first, i64 -1
  ret i64 %stamp
}

define internal void @set_stamp$WIDTH(ptr %place, i64 %stamp) alwaysinline {
  store i64 %stamp, ptr %place
  %last_place = getelementptr i64, ptr %place, i64 $MORE_WORDS
  store i64 %stamp, ptr %last_place
  ret void
}

define internal i64 @get$WIDTH(ptr %region, i64 %offset) alwaysinline {
  %data = call ptr @data_at(ptr %region, i64 %offset)
  %value = load i$BITS, ptr %data, align 1
  %wide = zext i$BITS %value to i128
  %bits = trunc i128 %wide to i64
  ret i64 %bits
}

define internal void @put$WIDTH(ptr %region, i64 %offset, i64 %bits, i32 %taint) alwaysinline {
  %data = call ptr @data_at(ptr %region, i64 %offset)
  %marks = call ptr @marks_at(ptr %region, i64 %offset)
  %wide = zext i64 %bits to i128
  %value = trunc i128 %wide to i$BITS
  store i$BITS %value, ptr %data, align 1
  %is_clean = icmp eq i32 %taint, 0
  %spoilt = trunc i32 %taint to i8
  %mark = select i1 %is_clean, i8 $MARK_KERNEL, i8 %spoilt
  call void @llvm.memset.p0.i64(ptr %marks, i8 %mark, i64 $WIDTH, i1 false)
  fence release
  ret void
}

define {i64, i32} @load$WIDTH(i64 %address, i64 %access) {
  %in_block = icmp ult i64 %address, 4294967296
  br i1 %in_block, label %block, label %device
block:
  %block_table = load ptr, ptr @short_block_regions
  %block_number = lshr i64 %address, $BLOCK_OFFSET_BITS
  %array = getelementptr %Region, ptr %block_table, i64 %block_number
  %at = call i64 @offset_in(i64 %address, i64 $BLOCK_OFFSET_BITS)
  %fits_array = call i1 @fits(ptr %array, i64 %at, i64 $SHIFT)
  br i1 %fits_array, label %in_array, label %long
in_array:
  %readers = call ptr @readers_of(ptr %array)
  %is_private = icmp eq ptr %readers, null
  br i1 %is_private, label %private, label %shared
private:
  %own_at = call i64 @own_copy(ptr %array, i64 %at)
  br label %read
shared:
  ; Another thread has just read it, and was checked. Any store since would have cleared this.
  %shared_word = lshr i64 %at, 2
  %reader_place = getelementptr i64, ptr %readers, i64 %shared_word
  %reader = load i64, ptr %reader_place
  %tick = load i64, ptr @now
  %is_fresh = icmp uge i64 %reader, %tick
  %shared_stamp = call i64 @own_stamp(i64 %access, i64 %at, i64 $WIDTH, i64 0)
  br i1 %is_fresh, label %later_reader, label %first_reader
later_reader:
  call void @note_reader(ptr %reader_place, i64 $MORE_WORDS, i64 %reader, i64 %shared_stamp)
  br label %read
first_reader:
  %writer_place = call ptr @stamp_place(ptr %array, i64 %shared_word)
  %writer = call i64 @stamp$WIDTH(ptr %writer_place)
  %readers_stamp = call i64 @stamp$WIDTH(ptr %reader_place)
  %barrier_floor = load i64, ptr @barrier_floor
  %latest = call i64 @llvm.umax.i64(i64 %writer, i64 %readers_stamp)
  %is_quiet = icmp ult i64 %latest, %barrier_floor
  br i1 %is_quiet, label %stamp_shared, label %long
stamp_shared:
  call void @set_stamp$WIDTH(ptr %reader_place, i64 %shared_stamp)
  br label %read
device:
  %number = lshr i64 %address, $OFFSET_BITS
  %is_known = icmp ult i64 %number, $REGIONS
  br i1 %is_known, label %known, label %long
known:
  %table = load ptr, ptr @short_regions
  %allocation = getelementptr %Region, ptr %table, i64 %number
  %offset = call i64 @offset_in(i64 %address, i64 $OFFSET_BITS)
  %fits = call i1 @fits(ptr %allocation, i64 %offset, i64 $SHIFT)
  br i1 %fits, label %inside, label %long
inside:
  %word = lshr i64 %offset, 2
  %last_place = call ptr @stamp_place(ptr %allocation, i64 %word)
  %last = call i64 @stamp$WIDTH(ptr %last_place)
  %launch_floor = load i64, ptr @launch_floor
  %is_stale = call i1 @is_before(i64 %last, i64 %launch_floor)
  %stamp = call i64 @own_stamp(i64 %access, i64 %offset, i64 $WIDTH, i64 0)
  br i1 %is_stale, label %stamp_device, label %in_use
stamp_device:
  call void @set_stamp$WIDTH(ptr %last_place, i64 %stamp)
  br label %read
in_use:
  %was_written = call i1 @has_bits(i64 %last, i64 $WRITE_BIT)
  br i1 %was_written, label %written, label %only_read
written:
  %is_own = call i1 @is_own(i64 %last)
  br i1 %is_own, label %read, label %long
only_read:
  ; A concurrent reader's stamp stays.
  %now = load i64, ptr @now
  %may_be_ordered = call i1 @is_in_block(i64 %last, i64 %now)
  br i1 %may_be_ordered, label %long, label %concurrent
concurrent:
  call void @note_reader(ptr %last_place, i64 $MORE_WORDS, i64 %last, i64 %stamp)
  br label %read
read:
  %region = phi ptr [%array, %private], [%array, %later_reader], [%array, %stamp_shared], [%allocation, %stamp_device], [%allocation, %written], [%allocation, %concurrent]
  %byte = phi i64 [%own_at, %private], [%at, %later_reader], [%at, %stamp_shared], [%offset, %stamp_device], [%offset, %written], [%offset, %concurrent]
  %marks = call ptr @marks_at(ptr %region, i64 %byte)
  %mark = load i8, ptr %marks
  %is_set = icmp ult i8 %mark, $MARK_UNSET
  br i1 %is_set, label %set, label %long
set:
  %bits = call i64 @get$WIDTH(ptr %region, i64 %byte)
  %loaded = insertvalue {i64, i32} zeroinitializer, i64 %bits, 0
  ret {i64, i32} %loaded
long:
  %checked = tail call {i64, i32} @load(i64 %address, i64 %access, i64 $WIDTH) cold
  ret {i64, i32} %checked
}

define void @store$WIDTH(i64 %address, i64 %access, i64 %bits, i32 %taint) {
  %in_block = icmp ult i64 %address, 4294967296
  br i1 %in_block, label %block, label %device
block:
  %block_table = load ptr, ptr @short_block_regions
  %block_number = lshr i64 %address, $BLOCK_OFFSET_BITS
  %array = getelementptr %Region, ptr %block_table, i64 %block_number
  %at = call i64 @offset_in(i64 %address, i64 $BLOCK_OFFSET_BITS)
  %fits_array = call i1 @fits(ptr %array, i64 %at, i64 $SHIFT)
  br i1 %fits_array, label %in_array, label %long
in_array:
  %readers = call ptr @readers_of(ptr %array)
  %is_private = icmp eq ptr %readers, null
  br i1 %is_private, label %private, label %shared
private:
  %own_at = call i64 @own_copy(ptr %array, i64 %at)
  call void @put$WIDTH(ptr %array, i64 %own_at, i64 %bits, i32 %taint)
  ret void
shared:
  %shared_word = lshr i64 %at, 2
  %reader_place = getelementptr i64, ptr %readers, i64 %shared_word
  %reader = call i64 @stamp$WIDTH(ptr %reader_place)
  %writer_place = call ptr @stamp_place(ptr %array, i64 %shared_word)
  %writer = call i64 @stamp$WIDTH(ptr %writer_place)
  %reader_is_settled = call i1 @is_settled(i64 %reader)
  %writer_is_settled = call i1 @is_settled(i64 %writer)
  %is_settled = and i1 %reader_is_settled, %writer_is_settled
  br i1 %is_settled, label %forget_reader, label %long
forget_reader:
  %old_shared = call i64 @get$WIDTH(ptr %array, i64 %at)
  %changes_shared = icmp ne i64 %old_shared, %bits
  br i1 %changes_shared, label %forget, label %long
forget:
  call void @set_stamp$WIDTH(ptr %reader_place, i64 0)
  call void @increase(ptr @epoch, i64 1)
  br label %write
device:
  %number = lshr i64 %address, $OFFSET_BITS
  %is_known = icmp ult i64 %number, $REGIONS
  br i1 %is_known, label %known, label %long
known:
  %table = load ptr, ptr @short_regions
  %allocation = getelementptr %Region, ptr %table, i64 %number
  %offset = call i64 @offset_in(i64 %address, i64 $OFFSET_BITS)
  %fits = call i1 @fits(ptr %allocation, i64 %offset, i64 $SHIFT)
  br i1 %fits, label %inside, label %long
inside:
  %word = lshr i64 %offset, 2
  %last_place = call ptr @stamp_place(ptr %allocation, i64 %word)
  %last = call i64 @stamp$WIDTH(ptr %last_place)
  %launch_floor = load i64, ptr @launch_floor
  %is_stale = call i1 @is_before(i64 %last, i64 %launch_floor)
  %is_own = call i1 @is_own(i64 %last)
  %is_free = or i1 %is_stale, %is_own
  br i1 %is_free, label %free, label %long
free:
  %old = call i64 @get$WIDTH(ptr %allocation, i64 %offset)
  %changes = icmp ne i64 %old, %bits
  br i1 %changes, label %write, label %long
write:
  %region = phi ptr [%array, %forget], [%allocation, %free]
  %byte = phi i64 [%at, %forget], [%offset, %free]
  %place = phi ptr [%writer_place, %forget], [%last_place, %free]
  call void @put$WIDTH(ptr %region, i64 %byte, i64 %bits, i32 %taint)
  %stamp = call i64 @own_stamp(i64 %access, i64 %byte, i64 $WIDTH, i64 $WRITE_BIT)
  call void @set_stamp$WIDTH(ptr %place, i64 %stamp)
  ret void
long:
  tail call void @store(i64 %address, i64 %access, i64 %bits, i32 %taint, i64 $WIDTH) cold
  ret void
}
