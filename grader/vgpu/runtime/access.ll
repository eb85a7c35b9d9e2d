; Every load and store of a kernel: bounds, races and unset values. layout.py explains the bits.

; data, marks, stamps, size, and for local memory the distance from one thread's to the next
%Region = type { ptr, ptr, ptr, i64, i64 }
%Stamps = type { i64, i64 }

@regions = global ptr null
@cell_shift = global i64 2              ; a cell is a word, or a byte once a program needs that
@notify = global ptr null               ; Python's callback
@reported = global i64 0                ; a bit for each event that this launch has reported
@unset_loads = global [$SITE_LIMIT x i8] zeroinitializer
@stray_notes = global [$TAGS x [4 x i64]] zeroinitializer
@stray_count = global i64 0
@printed_characters = global i64 0

; Stamps below a floor were made before that thing began.
@device_floor = global i64 0            ; the launch's, or the maximum to trust a kernel's fences
@block_floor = global i64 0
@barrier_floor = global i64 0
@warp_floor = global i64 0
@now = global i64 $TICK
@thread = global i64 0

define internal void @tell(i64 %event, i64 %site, i64 %first, i64 %second) cold noinline {
  %notify = load ptr, ptr @notify
  %line = urem i64 %site, $SITE_LIMIT
  call void %notify(i64 %event, i64 %line, i64 %first, i64 %second)
  ret void
}

define internal void @tell_once(i64 %event, i64 %site, i64 %first, i64 %second) cold noinline {
  %reported = load i64, ptr @reported
  %bit = shl i64 1, %event
  %updated = or i64 %reported, %bit
  %is_new = icmp ne i64 %updated, %reported
  br i1 %is_new, label %new, label %done
new:
  store i64 %updated, ptr @reported
  call void @tell(i64 %event, i64 %site, i64 %first, i64 %second)
  br label %done
done:
  ret void
}

define void @unset_value_used(i32 %taint) {
  %site = zext i32 %taint to i64
  call void @tell_once(i64 $UNSET_USE, i64 %site, i64 0, i64 0)
  ret void
}

define void @print(i64 %format, i64 %values) {
  %printed = load i64, ptr @printed_characters
  %is_wanted = icmp ult i64 %printed, $MAX_PRINTED
  br i1 %is_wanted, label %wanted, label %done
wanted:
  call void @tell(i64 $PRINT, i64 0, i64 %format, i64 %values)
  br label %done
done:
  ret void
}

define i64 @note_stray_index(i64 %index, i64 %extent, i64 %axis, i64 %rank) {
  %count = load i64, ptr @stray_count
  %next = add i64 %count, 1
  store i64 %next, ptr @stray_count
  %slot = urem i64 %count, $TAGS
  %with_index = insertvalue [4 x i64] undef, i64 %index, 0
  %with_extent = insertvalue [4 x i64] %with_index, i64 %extent, 1
  %with_axis = insertvalue [4 x i64] %with_extent, i64 %axis, 2
  %note = insertvalue [4 x i64] %with_axis, i64 %rank, 3
  %place = getelementptr [4 x i64], ptr @stray_notes, i64 %slot
  store [4 x i64] %note, ptr %place
  %tag = add i64 %slot, 1
  %shifted = shl i64 %tag, $TAG_SHIFT
  ret i64 %shifted
}

; The bytes, first mark, first stamps and race floor of an access. Null bytes mean a stray one.
%Place = type { ptr, ptr, ptr, i64 }

define internal %Place @locate(i64 %address, i64 %width) alwaysinline {
  %in_block = icmp ult i64 %address, 4294967296
  %offset_bits = select i1 %in_block, i64 $BLOCK_OFFSET_BITS, i64 $OFFSET_BITS
  %number = lshr i64 %address, %offset_bits
  %is_known = icmp ult i64 %number, $REGIONS
  br i1 %is_known, label %known, label %stray
known:
  %regions = load ptr, ptr @regions
  %entry = getelementptr %Region, ptr %regions, i64 %number
  %region = load %Region, ptr %entry
  %start = shl i64 %number, %offset_bits
  %range = shl i64 1, %offset_bits
  %bias = lshr i64 %range, 1
  %base = or i64 %start, %bias
  %offset = sub i64 %address, %base
  %end = add i64 %offset, %width
  %size = extractvalue %Region %region, 3
  %starts_inside = icmp sge i64 %offset, 0
  %ends_inside = icmp sle i64 %end, %size
  %misalignment = urem i64 %offset, %width
  %is_aligned = icmp eq i64 %misalignment, 0
  %is_inside = and i1 %starts_inside, %ends_inside
  %is_valid = and i1 %is_inside, %is_aligned
  br i1 %is_valid, label %valid, label %stray
valid:
  %thread = load i64, ptr @thread
  %stride = extractvalue %Region %region, 4
  %own = mul i64 %thread, %stride
  %byte = add i64 %offset, %own
  %shift = load i64, ptr @cell_shift
  %cell = lshr i64 %byte, %shift
  %all_data = extractvalue %Region %region, 0
  %all_marks = extractvalue %Region %region, 1
  %all_stamps = extractvalue %Region %region, 2
  %data = getelementptr inbounds i8, ptr %all_data, i64 %byte
  %marks = getelementptr i16, ptr %all_marks, i64 %cell
  %stamps = getelementptr %Stamps, ptr %all_stamps, i64 %cell
  ; Each block has its own shared memory, so there the earlier blocks are history.
  %floor_place = select i1 %in_block, ptr @block_floor, ptr @device_floor
  %floor = load i64, ptr %floor_place
  %with_data = insertvalue %Place undef, ptr %data, 0
  %with_marks = insertvalue %Place %with_data, ptr %marks, 1
  %with_stamps = insertvalue %Place %with_marks, ptr %stamps, 2
  %place = insertvalue %Place %with_stamps, i64 %floor, 3
  ret %Place %place
stray:
  ret %Place zeroinitializer
}

; Whether nothing orders the stamped access before the running thread's.
define internal i1 @is_concurrent(i64 %stamp, i64 %floor) alwaysinline {
  %in_earlier_launch = icmp ult i64 %stamp, %floor
  br i1 %in_earlier_launch, label %ordered, label %this_launch
this_launch:
  %block_floor = load i64, ptr @block_floor
  %in_other_block = icmp ult i64 %stamp, %block_floor
  br i1 %in_other_block, label %concurrent, label %this_block
this_block:
  %barrier_floor = load i64, ptr @barrier_floor
  %before_barrier = icmp ult i64 %stamp, %barrier_floor
  br i1 %before_barrier, label %ordered, label %this_interval
this_interval:
  %shifted = lshr i64 %stamp, $THREAD_SHIFT
  %other = urem i64 %shifted, $MAX_THREADS
  %thread = load i64, ptr @thread
  %difference = xor i64 %other, %thread
  ; A thread is ordered with itself, and after a warp barrier with its whole warp.
  %warp_floor = load i64, ptr @warp_floor
  %before_warp_barrier = icmp ult i64 %stamp, %warp_floor
  %reach = select i1 %before_warp_barrier, i64 32, i64 1
  %is_out_of_reach = icmp uge i64 %difference, %reach
  ret i1 %is_out_of_reach
concurrent:
  ret i1 true
ordered:
  ret i1 false
}

define internal i1 @is_atomic(i64 %stamp) alwaysinline {
  %bit = and i64 %stamp, $ATOMIC_BIT
  %is_set = icmp ne i64 %bit, 0
  ret i1 %is_set
}

define internal i64 @own_stamp(i64 %site) alwaysinline {
  %now = load i64, ptr @now
  %thread = load i64, ptr @thread
  %who = shl i64 %thread, $THREAD_SHIFT
  %when_and_who = or i64 %now, %who
  %stamp = or i64 %when_and_who, %site
  ret i64 %stamp
}

define internal void @check_read(ptr %stamps, i64 %floor, i64 %address, i64 %site) alwaysinline {
  %writer = load i64, ptr %stamps
  %may_race = call i1 @is_concurrent(i64 %writer, i64 %floor)
  br i1 %may_race, label %unordered, label %remember
unordered:
  %shared_bits = and i64 %writer, %site
  %both_atomic = call i1 @is_atomic(i64 %shared_bits)
  br i1 %both_atomic, label %done, label %race
race:
  call void @tell_once(i64 $READ_AFTER_WRITE, i64 %site, i64 %address, i64 %writer)
  br label %done
remember:
  ; Keep the earliest reader that is still concurrent: a later writer races with it if with any.
  %reader_place = getelementptr %Stamps, ptr %stamps, i64 0, i32 1
  %reader = load i64, ptr %reader_place
  %keep = call i1 @is_concurrent(i64 %reader, i64 %floor)
  br i1 %keep, label %done, label %replace
replace:
  %stamp = call i64 @own_stamp(i64 %site)
  store i64 %stamp, ptr %reader_place
  br label %done
done:
  ret void
}

define internal void @check_write(ptr %stamps, i64 %floor, i64 %address, i64 %site, i1 %is_silent) alwaysinline {
  %writer = load i64, ptr %stamps
  %writer_unordered = call i1 @is_concurrent(i64 %writer, i64 %floor)
  %writer_bits = and i64 %writer, %site
  %writers_atomic = call i1 @is_atomic(i64 %writer_bits)
  br i1 %writers_atomic, label %after_atomic, label %after_plain
after_atomic:
  br i1 %writer_unordered, label %done, label %check_reader
after_plain:
  br i1 %is_silent, label %silent, label %check_writer
silent:
  ; Storing the value that is there disturbs nobody, and lets this thread read it back.
  br i1 %writer_unordered, label %remember, label %done
check_writer:
  br i1 %writer_unordered, label %write_race, label %check_reader
write_race:
  call void @tell_once(i64 $WRITE_AFTER_WRITE, i64 %site, i64 %address, i64 %writer)
  br label %remember
check_reader:
  %reader_place = getelementptr %Stamps, ptr %stamps, i64 0, i32 1
  %reader = load i64, ptr %reader_place
  %reader_unordered = call i1 @is_concurrent(i64 %reader, i64 %floor)
  br i1 %reader_unordered, label %unordered_reader, label %remember
unordered_reader:
  %reader_bits = and i64 %reader, %site
  %reader_atomic = call i1 @is_atomic(i64 %reader_bits)
  br i1 %reader_atomic, label %remember, label %read_race
read_race:
  call void @tell_once(i64 $WRITE_AFTER_READ, i64 %site, i64 %address, i64 %reader)
  br label %remember
remember:
  %stamp = call i64 @own_stamp(i64 %site)
  store i64 %stamp, ptr %stamps
  br label %done
done:
  ret void
}

; The taint of a load that met this mark.
define internal i32 @taint_from(i16 %mark, i64 %address, i64 %site) cold noinline {
  %is_unset = icmp eq i16 %mark, $MARK_UNSET
  br i1 %is_unset, label %unset, label %inherited
inherited:
  %earlier = zext i16 %mark to i32
  ret i32 %earlier
unset:
  %line = urem i64 %site, $SITE_LIMIT
  %flag = getelementptr i8, ptr @unset_loads, i64 %line
  %was_told = load i8, ptr %flag
  %is_new = icmp eq i8 %was_told, 0
  br i1 %is_new, label %new, label %done
new:
  store i8 1, ptr %flag
  call void @tell(i64 $UNSET_LOAD, i64 %site, i64 %address, i64 0)
  br label %done
done:
  %taint = trunc i64 %line to i32
  ret i32 %taint
}

define internal i1 @is_sound(i16 %mark) alwaysinline {
  %is_written = icmp ne i16 %mark, $MARK_UNSET
  %is_clean = icmp ult i16 %mark, $FIRST_SITE
  %is_sound = and i1 %is_written, %is_clean
  ret i1 %is_sound
}

define internal i64 @bits_at(ptr %data, i64 %width) alwaysinline {
  %buffer = alloca i64
  store i64 0, ptr %buffer
  call void @llvm.memcpy.p0.p0.i64(ptr %buffer, ptr %data, i64 %width, i1 false)
  %bits = load i64, ptr %buffer
  ret i64 %bits
}

define internal {i64, i32} @load(i64 %address, i64 %site, i64 %width) alwaysinline {
entry:
  %place = call %Place @locate(i64 %address, i64 %width)
  %data = extractvalue %Place %place, 0
  %marks = extractvalue %Place %place, 1
  %all_stamps = extractvalue %Place %place, 2
  %floor = extractvalue %Place %place, 3
  %shift = load i64, ptr @cell_shift
  %cells = lshr i64 %width, %shift
  %is_stray = icmp eq ptr %data, null
  br i1 %is_stray, label %stray, label %each_cell
each_cell:
  %cell = phi i64 [0, %entry], [%next, %checked]
  %taint = phi i32 [0, %entry], [%new_taint, %checked]
  %stamps = getelementptr %Stamps, ptr %all_stamps, i64 %cell
  call void @check_read(ptr %stamps, i64 %floor, i64 %address, i64 %site)
  %mark_place = getelementptr i16, ptr %marks, i64 %cell
  %mark = load i16, ptr %mark_place
  %is_sound = call i1 @is_sound(i16 %mark)
  br i1 %is_sound, label %checked, label %unsound
unsound:
  %own_taint = call i32 @taint_from(i16 %mark, i64 %address, i64 %site)
  br label %checked
checked:
  %new_taint = phi i32 [%taint, %each_cell], [%own_taint, %unsound]
  %next = add i64 %cell, 1
  %has_more = icmp ult i64 %next, %cells
  br i1 %has_more, label %each_cell, label %done, !llvm.loop !0
done:
  %bits = call i64 @bits_at(ptr %data, i64 %width)
  %with_bits = insertvalue {i64, i32} undef, i64 %bits, 0
  %loaded = insertvalue {i64, i32} %with_bits, i32 %new_taint, 1
  ret {i64, i32} %loaded
stray:
  call void @tell_once(i64 $STRAY_READ, i64 %site, i64 %address, i64 %width)
  ret {i64, i32} {i64 $SPOILT_WORDS, i32 0}
}

define internal void @store(i64 %address, i64 %site, i64 %bits, i32 %taint, i64 %width) alwaysinline {
  %buffer = alloca i64
  %place = call %Place @locate(i64 %address, i64 %width)
  %data = extractvalue %Place %place, 0
  %marks = extractvalue %Place %place, 1
  %all_stamps = extractvalue %Place %place, 2
  %floor = extractvalue %Place %place, 3
  %is_stray = icmp eq ptr %data, null
  br i1 %is_stray, label %stray, label %valid
valid:
  %old_bits = call i64 @bits_at(ptr %data, i64 %width)
  %is_same = icmp eq i64 %old_bits, %bits
  store i64 %bits, ptr %buffer
  call void @llvm.memcpy.p0.p0.i64(ptr %data, ptr %buffer, i64 %width, i1 false)
  %short_taint = trunc i32 %taint to i16
  %mark = call i16 @llvm.umax.i16(i16 %short_taint, i16 $MARK_KERNEL)
  %shift = load i64, ptr @cell_shift
  %cells = lshr i64 %width, %shift
  br label %each_cell
each_cell:
  %cell = phi i64 [0, %valid], [%next, %each_cell]
  %mark_place = getelementptr i16, ptr %marks, i64 %cell
  %old_mark = load i16, ptr %mark_place
  store i16 %mark, ptr %mark_place
  %was_written = icmp ne i16 %old_mark, $MARK_UNSET
  %is_silent = and i1 %is_same, %was_written
  %stamps = getelementptr %Stamps, ptr %all_stamps, i64 %cell
  call void @check_write(ptr %stamps, i64 %floor, i64 %address, i64 %site, i1 %is_silent)
  %next = add i64 %cell, 1
  %has_more = icmp ult i64 %next, %cells
  br i1 %has_more, label %each_cell, label %done, !llvm.loop !0
stray:
  call void @tell_once(i64 $STRAY_WRITE, i64 %site, i64 %address, i64 %width)
  br label %done
done:
  ret void
}

; These loops nearly always run once or twice.
!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i16 @llvm.umax.i16(i16, i16)
