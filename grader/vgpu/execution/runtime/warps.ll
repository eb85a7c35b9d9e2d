; Runs a warp: each lane up to its next pause, then the groups that can go on.

@warp_logs = global [32 x ptr] zeroinitializer   ; for the warps of this block that are sampled

; What the last release agreed on.
@warp_offers = global [32 x i64] zeroinitializer
@warp_group = global i64 0
@warp_ballot = global i64 0

; Its upper half is the value's taint.
define i64 @offer_of_lane(i32 %lane, i64 %site) {
  %place = getelementptr i64, ptr @warp_offers, i32 %lane
  %offer = load i64, ptr %place
  %wide_lane = zext i32 %lane to i64
  %bit = shl i64 1, %wide_lane
  %group = load i64, ptr @warp_group
  %takes_part = call i1 @has_bits(i64 %group, i64 %bit)
  br i1 %takes_part, label %present, label %absent
present:
  ret i64 %offer
absent:
  %mark = call i8 @unset_mark(i64 $ABSENT_LANE, i64 %site, i64 %wide_lane)
  %wide_mark = zext i8 %mark to i64
  %taint = shl i64 %wide_mark, 32
  ret i64 %taint
}

define internal ptr @frame_of(i64 %thread) alwaysinline {
  %frames = load ptr, ptr @frames
  %frame_bytes = load i64, ptr @frame_bytes
  %offset = mul i64 %thread, %frame_bytes
  %frame = getelementptr i8, ptr %frames, i64 %offset
  ret ptr %frame
}

define internal i64 @coordinate(i64 %axis, i64 %thread) alwaysinline {
  %place = getelementptr [$MAX_THREADS x i32], ptr @coordinates, i64 %axis, i64 %thread
  %narrow = load i32, ptr %place
  %wide = zext i32 %narrow to i64
  ret i64 %wide
}

define internal void @run_thread(i64 %thread) alwaysinline {
  call void @become(i64 %thread)
  %kernel = load ptr, ptr @kernel
  %point = call i32 @get(ptr @resume_points, i64 %thread)
  %frame = call ptr @frame_of(i64 %thread)
  %arguments = load ptr, ptr @arguments
  %x = call i64 @coordinate(i64 0, i64 %thread)
  %y = call i64 @coordinate(i64 1, i64 %thread)
  %z = call i64 @coordinate(i64 2, i64 %thread)
  %fuel = load i64, ptr @fuel
  %tallies = load ptr, ptr @tallies
  call void %kernel(i32 %point, ptr %frame, ptr %arguments, ptr %tallies, i64 %thread, i64 %x, i64 %y, i64 %z, i64 %fuel)
  ret void
}

; The lanes, of the warp that starts at thread %first, whose entry in a table has this value.
define internal i32 @lanes_with(ptr %table, i64 %first, i32 %value) alwaysinline {
  %place = getelementptr i32, ptr %table, i64 %first
  %entries = load <32 x i32>, ptr %place, align 4
  %single = insertelement <32 x i32> undef, i32 %value, i32 0
  %repeated = shufflevector <32 x i32> %single, <32 x i32> undef, <32 x i32> zeroinitializer
  %equal = icmp eq <32 x i32> %entries, %repeated
  %lanes = bitcast <32 x i1> %equal to i32
  ret i32 %lanes
}

define internal i64 @lowest_thread(i64 %first, i32 %lanes) alwaysinline {
  %lane = call i32 @llvm.cttz.i32(i32 %lanes, i1 false)
  %wide = zext i32 %lane to i64
  %thread = add i64 %first, %wide
  ret i64 %thread
}

define internal void @run_lanes(i64 %first, i32 %lanes) noinline {
entry:
  br label %check
check:
  %left = phi i32 [%lanes, %entry], [%rest, %run]
  %is_empty = icmp eq i32 %left, 0
  %is_halted = call i1 @is_halted()
  %is_over = or i1 %is_empty, %is_halted
  br i1 %is_over, label %done, label %run
run:
  %thread = call i64 @lowest_thread(i64 %first, i32 %left)
  call void @run_thread(i64 %thread)
  %rest = call i32 @without_lowest(i32 %left)
  br label %check
done:
  ret void
}

; Of the waiting lanes, a group whose members have all arrived, or none.
; If nothing else can move either, hardware would hang: say so, and let them all go on.
define internal i32 @complete_group(i64 %first, i32 %waiting, i32 %movable) noinline {
entry:
  %finished = call i32 @lanes_with(ptr @states, i64 %first, i32 $DONE)
  br label %try
try:
  %untried = phi i32 [%waiting, %entry], [%rest, %incomplete]
  %leader = call i64 @lowest_thread(i64 %first, i32 %untried)
  %members = call i32 @get(ptr @member_masks, i64 %leader)
  %alike = call i32 @lanes_with(ptr @member_masks, i64 %first, i32 %members)
  %group = and i32 %alike, %waiting
  %accounted = or i32 %group, %finished
  %unaccounted = xor i32 %accounted, -1
  %absent = and i32 %members, %unaccounted
  %is_complete = icmp eq i32 %absent, 0
  br i1 %is_complete, label %complete, label %incomplete
incomplete:
  %rest = xor i32 %untried, %group
  %has_more = icmp ne i32 %rest, 0
  br i1 %has_more, label %try, label %none
none:
  %is_stuck = icmp eq i32 %movable, 0
  br i1 %is_stuck, label %stuck, label %patient
patient:
  ret i32 0
stuck:
  %absentee = call i64 @lowest_thread(i64 %first, i32 %absent)
  call void @tell_once(i64 $DIVERGENCE, i64 0, i64 %leader, i64 %absentee)
  ret i32 %waiting
complete:
  %threads = load i64, ptr @block_threads
  %left = sub i64 %threads, %first
  %lanes = call i64 @llvm.umin.i64(i64 %left, i64 32)
  %past = shl i64 1, %lanes
  %wide_existing = sub i64 %past, 1
  %named = and i32 %members, %finished
  %wide_named = zext i32 %named to i64
  %exited = and i64 %wide_named, %wide_existing
  %names_exited = icmp ne i64 %exited, 0
  br i1 %names_exited, label %advise, label %whole
advise:
  call void @tell_once(i64 $EXITED_LANES, i64 0, i64 %leader, i64 %exited)
  br label %whole
whole:
  ret i32 %group
}

; Of the converging lanes, those that are furthest behind. In place of a mask they give a rank.
define internal i32 @hindmost(i64 %first, i32 %converging) noinline {
  %place = getelementptr i32, ptr @member_masks, i64 %first
  %ranks = load <32 x i32>, ptr %place, align 4
  %counts = bitcast i32 %converging to <32 x i1>
  %own_ranks = select <32 x i1> %counts, <32 x i32> %ranks, <32 x i32> splat (i32 -1)
  %least = call i32 @llvm.vector.reduce.umin.v32i32(<32 x i32> %own_ranks)
  %alike = call i32 @lanes_with(ptr @member_masks, i64 %first, i32 %least)
  %group = and i32 %alike, %converging
  ret i32 %group
}

define internal void @choose_log(i64 %first) alwaysinline {
  %warp = lshr i64 %first, 5
  %place = getelementptr ptr, ptr @warp_logs, i64 %warp
  %log = load ptr, ptr %place
  store ptr %log, ptr @log
  %is_sampled = icmp ne ptr %log, null
  %empty = load ptr, ptr @no_regions
  %regions = load ptr, ptr @regions
  %table = select i1 %is_sampled, ptr %empty, ptr %regions
  store ptr %table, ptr @short_regions
  %block_table = select i1 %is_sampled, ptr %empty, ptr @block_regions
  store ptr %block_table, ptr @short_block_regions
  ret void
}

; Returns the lanes that have yielded.
define internal i32 @run_warp(i64 %first) noinline {
entry:
  call void @choose_log(i64 %first)
  %ready = call i32 @lanes_with(ptr @states, i64 %first, i32 $READY)
  %polling = call i32 @lanes_with(ptr @states, i64 %first, i32 $YIELDED)
  %runnable = or i32 %ready, %polling
  ; Only a thread's own kernel keeps a log.
  %warp_kernel = load ptr, ptr @warp_kernel
  %log = load ptr, ptr @log
  %has_kernel = icmp ne ptr %warp_kernel, null
  %is_unsampled = icmp eq ptr %log, null
  %is_together = and i1 %has_kernel, %is_unsampled
  %runner = select i1 %is_together, ptr @run_together, ptr @run_lanes
  br label %run
run:
  %lanes = phi i32 [%runnable, %entry], [%group, %release]
  call void %runner(i64 %first, i32 %lanes)
  %waiting = call i32 @lanes_with(ptr @states, i64 %first, i32 $AT_WARP_BARRIER)
  %converging = call i32 @lanes_with(ptr @states, i64 %first, i32 $CONVERGING)
  %yielded = call i32 @lanes_with(ptr @states, i64 %first, i32 $YIELDED)
  %is_halted = call i1 @is_halted()
  br i1 %is_halted, label %done, label %choose
choose:
  %some_wait = icmp ne i32 %waiting, 0
  br i1 %some_wait, label %try_waiting, label %try_converging
try_waiting:
  %movable = or i32 %converging, %yielded
  %complete = call i32 @complete_group(i64 %first, i32 %waiting, i32 %movable)
  %has_group = icmp ne i32 %complete, 0
  br i1 %has_group, label %release, label %try_converging
try_converging:
  %some_converge = icmp ne i32 %converging, 0
  br i1 %some_converge, label %converge, label %try_tiles
try_tiles:
  ; Last, so that every lane that can still come has done so.
  %tiling = call i32 @lanes_with(ptr @states, i64 %first, i32 $AT_TILES)
  %some_tile = icmp ne i32 %tiling, 0
  %none_polls = icmp eq i32 %yielded, 0
  %is_due = and i1 %some_tile, %none_polls
  br i1 %is_due, label %tiles, label %done
tiles:
  %alike = call i32 @hindmost(i64 %first, i32 %tiling)
  call void @run_tiles(i64 %first, i32 %alike)
  br label %release
converge:
  %behind = call i32 @hindmost(i64 %first, i32 %converging)
  br label %release
release:
  %group = phi i32 [%complete, %try_waiting], [%behind, %converge], [%alike, %tiles]
  ; A copy, because the first lanes offer again before the last have read.
  %place = getelementptr i64, ptr @offers, i64 %first
  %offers = load <32 x i64>, ptr %place, align 8
  store <32 x i64> %offers, ptr @warp_offers, align 8
  %ayes = icmp ne <32 x i64> %offers, zeroinitializer
  %aye_lanes = bitcast <32 x i1> %ayes to i32
  %ballot = and i32 %aye_lanes, %group
  %wide_ballot = zext i32 %ballot to i64
  store i64 %wide_ballot, ptr @warp_ballot
  %wide_group = zext i32 %group to i64
  store i64 %wide_group, ptr @warp_group
  call void @tick(ptr @warp_floor)
  call void @share_acquired(i64 %first)
  br label %run
done:
  ret i32 %yielded
}

declare i32 @llvm.cttz.i32(i32, i1)
declare i32 @llvm.vector.reduce.umin.v32i32(<32 x i32>)
