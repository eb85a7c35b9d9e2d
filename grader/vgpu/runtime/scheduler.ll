; Runs a grid: block by block, warp by warp, each thread up to its next pause.

; Set by Python before a launch.
@kernel = global ptr null
@arguments = global ptr null
@frames = global ptr null
@frame_bytes = global i64 0
@grid_dim_x = global i64 0
@grid_dim_y = global i64 0
@grid_dim_z = global i64 0
@block_dim_x = global i64 0
@block_dim_y = global i64 0
@block_dim_z = global i64 0
@block_threads = global i64 0
@coordinates = global [$MAX_THREADS x [3 x i64]] zeroinitializer
@dynamic_shared_bytes = global i64 0
@block_marks = global ptr null          ; of all shared and local memory
@block_cells = global i64 0
@block_allowance = global i64 0         ; in steps
@launch_allowance = global i64 0

; Read by Python afterwards.
@steps = global i64 0
@arithmetic = global i64 0
@effort = global i64 0
@busiest_thread = global i64 0
@busiest_block = global i64 0
@halt_state = global i64 0

; The running block.
@block_x = global i64 0
@block_y = global i64 0
@block_z = global i64 0
@fuel = global i64 0
@states = global [$MAX_THREADS x i32] zeroinitializer
@resume_points = global [$MAX_THREADS x i32] zeroinitializer
@pause_sites = global [$MAX_THREADS x i32] zeroinitializer
@member_masks = global [$MAX_THREADS x i32] zeroinitializer
@offers = global [$MAX_THREADS x i64] zeroinitializer
@efforts = global [$MAX_THREADS x i64] zeroinitializer

; What the last release agreed on.
@warp_offers = global [32 x i64] zeroinitializer
@warp_group = global i64 0
@warp_ballot = global i64 0
@barrier_votes = global i64 0
@barrier_threads = global i64 0

define internal void @increase(ptr %counter, i64 %amount) alwaysinline {
  %old = load i64, ptr %counter
  %new = add i64 %old, %amount
  store i64 %new, ptr %counter
  ret void
}

define internal void @raise_to(ptr %record, i64 %value) alwaysinline {
  %old = load i64, ptr %record
  %new = call i64 @llvm.umax.i64(i64 %old, i64 %value)
  store i64 %new, ptr %record
  ret void
}

define internal i32 @get(ptr %table, i64 %thread) alwaysinline {
  %place = getelementptr i32, ptr %table, i64 %thread
  %value = load i32, ptr %place
  ret i32 %value
}

define internal void @set(ptr %table, i64 %thread, i32 %value) alwaysinline {
  %place = getelementptr i32, ptr %table, i64 %thread
  store i32 %value, ptr %place
  ret void
}

define internal i1 @is_halted() alwaysinline {
  %state = load i64, ptr @halt_state
  %is_halted = icmp ne i64 %state, 0
  ret i1 %is_halted
}

define internal void @tick(ptr %floor) alwaysinline {
  call void @increase(ptr @now, i64 $TICK)
  %now = load i64, ptr @now
  store i64 %now, ptr %floor
  ret void
}

; A kernel calls this just before it returns.
define void @stop(i32 %state, i32 %point, i32 %site, i32 %members, i64 %offer, i64 %steps, i64 %arithmetic, i64 %accesses) {
  %thread = load i64, ptr @thread
  call void @set(ptr @states, i64 %thread, i32 %state)
  call void @set(ptr @resume_points, i64 %thread, i32 %point)
  call void @set(ptr @pause_sites, i64 %thread, i32 %site)
  call void @set(ptr @member_masks, i64 %thread, i32 %members)
  %offer_place = getelementptr i64, ptr @offers, i64 %thread
  store i64 %offer, ptr %offer_place
  %effort_place = getelementptr i64, ptr @efforts, i64 %thread
  %effort = add i64 %arithmetic, %accesses
  call void @increase(ptr %effort_place, i64 %effort)
  call void @increase(ptr @steps, i64 %steps)
  call void @increase(ptr @arithmetic, i64 %arithmetic)
  %burnt = sub i64 0, %steps
  call void @increase(ptr @fuel, i64 %burnt)
  %is_fatal = icmp uge i32 %state, $OUT_OF_FUEL
  br i1 %is_fatal, label %halt, label %done
halt:
  %halt_state = zext i32 %state to i64
  store i64 %halt_state, ptr @halt_state
  br label %done
done:
  ret void
}

define i64 @offer_of_lane(i32 %lane) {
  %place = getelementptr i64, ptr @warp_offers, i32 %lane
  %offer = load i64, ptr %place
  ret i64 %offer
}

define internal void @run_thread(i64 %thread) alwaysinline {
  store i64 %thread, ptr @thread
  %kernel = load ptr, ptr @kernel
  %point = call i32 @get(ptr @resume_points, i64 %thread)
  %frames = load ptr, ptr @frames
  %frame_bytes = load i64, ptr @frame_bytes
  %frame_offset = mul i64 %thread, %frame_bytes
  %frame = getelementptr i8, ptr %frames, i64 %frame_offset
  %arguments = load ptr, ptr @arguments
  %place = getelementptr [3 x i64], ptr @coordinates, i64 %thread
  %coordinates = load [3 x i64], ptr %place
  %x = extractvalue [3 x i64] %coordinates, 0
  %y = extractvalue [3 x i64] %coordinates, 1
  %z = extractvalue [3 x i64] %coordinates, 2
  %fuel = load i64, ptr @fuel
  call void %kernel(i32 %point, ptr %frame, ptr %arguments, i64 %thread, i64 %x, i64 %y, i64 %z, i64 %fuel)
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
  %below = sub i32 %left, 1
  %rest = and i32 %left, %below
  br label %check
done:
  ret void
}

; Of the waiting lanes, a group whose members have all arrived.
; If there is none, hardware would hang: say so, and let them all go on.
define internal i32 @complete_group(i64 %first, i32 %waiting) noinline {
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
  br i1 %has_more, label %try, label %stuck
stuck:
  %absentee = call i64 @lowest_thread(i64 %first, i32 %absent)
  call void @tell_once(i64 $DIVERGENCE, i64 0, i64 %leader, i64 %absentee)
  ret i32 %waiting
complete:
  ret i32 %group
}

define internal void @run_warp(i64 %first) noinline {
entry:
  %ready = call i32 @lanes_with(ptr @states, i64 %first, i32 $READY)
  br label %run
run:
  %lanes = phi i32 [%ready, %entry], [%group, %release]
  call void @run_lanes(i64 %first, i32 %lanes)
  %waiting = call i32 @lanes_with(ptr @states, i64 %first, i32 $AT_WARP_BARRIER)
  %none_waits = icmp eq i32 %waiting, 0
  %is_halted = call i1 @is_halted()
  %is_over = or i1 %none_waits, %is_halted
  br i1 %is_over, label %done, label %release
release:
  %group = call i32 @complete_group(i64 %first, i32 %waiting)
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
  br label %run
done:
  ret void
}

; Make the threads at a barrier ready. False if there are none, and so the block has ended.
define internal i1 @release_barrier(i64 %threads) noinline {
entry:
  store i64 0, ptr @barrier_votes
  store i64 0, ptr @barrier_threads
  br label %each
each:
  %thread = phi i64 [0, %entry], [%next, %step]
  %leader = phi i64 [$MAX_THREADS, %entry], [%new_leader, %step]
  %state = call i32 @get(ptr @states, i64 %thread)
  %is_waiting = icmp eq i32 %state, $AT_BARRIER
  br i1 %is_waiting, label %waiting, label %step
waiting:
  call void @set(ptr @states, i64 %thread, i32 $READY)
  %offer_place = getelementptr i64, ptr @offers, i64 %thread
  %vote = load i64, ptr %offer_place
  call void @increase(ptr @barrier_votes, i64 %vote)
  call void @increase(ptr @barrier_threads, i64 1)
  %earliest = call i64 @llvm.umin.i64(i64 %leader, i64 %thread)
  %expected = call i32 @get(ptr @pause_sites, i64 %earliest)
  %site = call i32 @get(ptr @pause_sites, i64 %thread)
  %agrees = icmp eq i32 %site, %expected
  br i1 %agrees, label %step, label %divergent
divergent:
  call void @tell_once(i64 $DIVERGENCE, i64 0, i64 %earliest, i64 %thread)
  br label %step
step:
  %new_leader = phi i64 [%leader, %each], [%earliest, %waiting], [%earliest, %divergent]
  %next = add i64 %thread, 1
  %has_more = icmp ult i64 %next, %threads
  br i1 %has_more, label %each, label %done
done:
  %any_waited = icmp ne i64 %new_leader, $MAX_THREADS
  ret i1 %any_waited
}

define internal void @clear(ptr %start, i64 %count, i64 %width) alwaysinline {
  %bytes = mul i64 %count, %width
  call void @llvm.memset.p0.i64(ptr %start, i8 0, i64 %bytes, i1 false)
  ret void
}

define internal void @tally_block(i64 %threads) noinline {
entry:
  br label %each
each:
  %thread = phi i64 [0, %entry], [%next, %each]
  %sum = phi i64 [0, %entry], [%new_sum, %each]
  %place = getelementptr i64, ptr @efforts, i64 %thread
  %effort = load i64, ptr %place
  call void @raise_to(ptr @busiest_thread, i64 %effort)
  %new_sum = add i64 %sum, %effort
  %next = add i64 %thread, 1
  %has_more = icmp ult i64 %next, %threads
  br i1 %has_more, label %each, label %done
done:
  call void @increase(ptr @effort, i64 %new_sum)
  call void @raise_to(ptr @busiest_block, i64 %new_sum)
  ret void
}

define internal void @run_block() noinline {
entry:
  %threads = load i64, ptr @block_threads
  call void @clear(ptr @states, i64 %threads, i64 4)
  call void @clear(ptr @resume_points, i64 %threads, i64 4)
  call void @clear(ptr @efforts, i64 %threads, i64 8)
  %marks = load ptr, ptr @block_marks
  %cells = load i64, ptr @block_cells
  call void @clear(ptr %marks, i64 %cells, i64 2)
  %allowance = load i64, ptr @block_allowance
  store i64 %allowance, ptr @fuel
  call void @tick(ptr @block_floor)
  br label %interval
interval:
  call void @tick(ptr @barrier_floor)
  br label %each_warp
each_warp:
  %first = phi i64 [0, %interval], [%next, %each_warp]
  call void @run_warp(i64 %first)
  %next = add i64 %first, 32
  %has_more = icmp ult i64 %next, %threads
  br i1 %has_more, label %each_warp, label %paused
paused:
  %is_halted = call i1 @is_halted()
  br i1 %is_halted, label %done, label %release
release:
  %goes_on = call i1 @release_barrier(i64 %threads)
  br i1 %goes_on, label %interval, label %done
done:
  call void @tally_block(i64 %threads)
  ret void
}

; Returns how many blocks ran, which is fewer than all if the allowance ran out.
define i64 @run_grid() {
entry:
  %width = load i64, ptr @grid_dim_x
  %height = load i64, ptr @grid_dim_y
  %depth = load i64, ptr @grid_dim_z
  %layer = mul i64 %width, %height
  %blocks = mul i64 %layer, %depth
  %allowance = load i64, ptr @launch_allowance
  br label %each
each:
  %block = phi i64 [0, %entry], [%next, %each]
  %x = urem i64 %block, %width
  %row = udiv i64 %block, %width
  %y = urem i64 %row, %height
  %z = udiv i64 %row, %height
  store i64 %x, ptr @block_x
  store i64 %y, ptr @block_y
  store i64 %z, ptr @block_z
  call void @run_block()
  %next = add i64 %block, 1
  %is_last = icmp eq i64 %next, %blocks
  %spent = load i64, ptr @steps
  %is_spent = icmp sgt i64 %spent, %allowance
  %is_halted = call i1 @is_halted()
  %must_stop = or i1 %is_spent, %is_halted
  %is_over = or i1 %is_last, %must_stop
  br i1 %is_over, label %done, label %each
done:
  ret i64 %next
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare i64 @llvm.umax.i64(i64, i64)
declare i64 @llvm.umin.i64(i64, i64)
declare i32 @llvm.cttz.i32(i32, i1)
