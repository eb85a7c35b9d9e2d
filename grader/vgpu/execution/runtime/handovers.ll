; Order that comes from locks, flags, and barriers for part of a block.
;
; A thread releases what it has done when it signals, and acquires when it has waited. An access is
; ordered before the running thread's if its own thread has released since, and the running thread
; has acquired since. Which lock or flag they used is not asked, so a doubt never makes a race.

@has_handovers = global i64 0
@released = global [$MAX_THREADS x i64] zeroinitializer   ; by thread, when it last did
@acquired = global [$MAX_THREADS x i64] zeroinitializer
@latest_acquire = global i64 0          ; from a lock or a flag, by any thread of this block
@block_acquired = global i64 0          ; what that was at the last barrier

; A turn is a block's time on the core. Each has its start, its block's first turn, and in that one
; the time of the block's last release. Null unless blocks signal to each other.
%Turn = type { i64, i64, i64 }
@turns = global ptr null
@turn_count = global i64 0
@first_turn = global i64 0              ; of the running block

define internal void @forget_handovers(i64 %threads) noinline {
  call void @clear(ptr @acquired, i64 %threads, i64 8)
  call void @clear(ptr @part_barriers, i64 $PART_BARRIER_WORDS, i64 8)
  %reserved = getelementptr %Region, ptr @block_regions, i64 $RESERVED_REGION
  %data = call ptr @data_at(ptr %reserved, i64 0)
  %marks = call ptr @marks_at(ptr %reserved, i64 0)
  call void @clear(ptr %data, i64 $RESERVED_BYTES, i64 1)
  call void @clear(ptr %marks, i64 $RESERVED_BYTES, i64 1)
  store i64 0, ptr @latest_acquire
  %count = load i64, ptr @turn_count
  store i64 %count, ptr @first_turn
  ret void
}

define internal void @begin_turn() alwaysinline {
  %turns = load ptr, ptr @turns
  %count = load i64, ptr @turn_count
  %is_kept = icmp ne ptr %turns, null
  %has_room = icmp ult i64 %count, $MAX_TURNS
  %is_wanted = and i1 %is_kept, %has_room
  br i1 %is_wanted, label %wanted, label %done
wanted:
  %now = load i64, ptr @now
  %first = load i64, ptr @first_turn
  %with_start = insertvalue %Turn zeroinitializer, i64 %now, 0
  %turn = insertvalue %Turn %with_start, i64 %first, 1
  %place = getelementptr %Turn, ptr %turns, i64 %count
  store %Turn %turn, ptr %place
  call void @increase(ptr @turn_count, i64 1)
  br label %done
done:
  ret void
}

define internal i1 @has_acquired(i64 %stamp) alwaysinline {
  %thread = load i64, ptr @thread
  %place = getelementptr i64, ptr @acquired, i64 %thread
  %own = load i64, ptr %place
  %common = load i64, ptr @block_acquired
  %latest = call i64 @llvm.umax.i64(i64 %own, i64 %common)
  %has = icmp ult i64 %stamp, %latest
  ret i1 %has
}

; Of a stamp by that thread of this block.
define internal i1 @is_handed_over(i64 %stamp, i64 %thread) alwaysinline {
  %has_handovers = load i1, ptr @has_handovers
  br i1 %has_handovers, label %look, label %no
look:
  %place = getelementptr i64, ptr @released, i64 %thread
  %released = load i64, ptr %place
  %is_released = icmp ult i64 %stamp, %released
  %is_acquired = call i1 @has_acquired(i64 %stamp)
  %is_handed_over = and i1 %is_released, %is_acquired
  ret i1 %is_handed_over
no:
  ret i1 false
}

; Of a stamp from an earlier turn. The block's own earlier turns are taken on trust.
define internal i1 @is_handed_on(i64 %stamp) noinline {
entry:
  %turns = load ptr, ptr @turns
  %count = load i64, ptr @turn_count
  %is_kept = icmp ne ptr %turns, null
  br i1 %is_kept, label %search, label %no
search:
  %low = phi i64 [0, %entry], [%new_low, %search]
  %high = phi i64 [%count, %entry], [%new_high, %search]
  %sum = add i64 %low, %high
  %middle = lshr i64 %sum, 1
  %place = getelementptr %Turn, ptr %turns, i64 %middle
  %start = load i64, ptr %place
  %is_earlier = icmp ult i64 %stamp, %start
  %new_low = select i1 %is_earlier, i64 %low, i64 %middle
  %new_high = select i1 %is_earlier, i64 %middle, i64 %high
  %left = sub i64 %new_high, %new_low
  %has_more = icmp ugt i64 %left, 1
  br i1 %has_more, label %search, label %found
found:
  %first_place = getelementptr %Turn, ptr %turns, i64 %new_low, i32 1
  %first = load i64, ptr %first_place
  %release_place = getelementptr %Turn, ptr %turns, i64 %first, i32 2
  %released = load i64, ptr %release_place
  %is_released = icmp ult i64 %stamp, %released
  %is_acquired = call i1 @has_acquired(i64 %stamp)
  %is_handed_on = and i1 %is_released, %is_acquired
  %own_first = load i64, ptr @first_turn
  %is_own = icmp eq i64 %first, %own_first
  %is_unrecorded = icmp eq i64 %new_high, $MAX_TURNS
  %is_trusted = or i1 %is_own, %is_unrecorded
  %is_ordered = or i1 %is_handed_on, %is_trusted
  ret i1 %is_ordered
no:
  ret i1 false
}

define internal i64 @tick_in_thread() alwaysinline {
  call void @tick(ptr @now)
  %thread = load i64, ptr @thread
  call void @become(i64 %thread)
  %now = load i64, ptr @now
  ret i64 %now
}

define internal void @acquire_until(i64 %time) alwaysinline {
  %thread = load i64, ptr @thread
  %place = getelementptr i64, ptr @acquired, i64 %thread
  call void @raise_to(ptr %place, i64 %time)
  ret void
}

; Before a thread reads a lock or a flag.
define void @acquire() {
  %now = call i64 @tick_in_thread()
  call void @acquire_until(i64 %now)
  store i64 %now, ptr @latest_acquire
  ret void
}

; With its own work, a thread releases what its warp did before their last warp barrier.
define internal i64 @release_in_block() noinline {
  %now = call i64 @tick_in_thread()
  %thread = load i64, ptr @thread
  %first = and i64 %thread, -32
  %warp_place = getelementptr i64, ptr @released, i64 %first
  %old = load <32 x i64>, ptr %warp_place, align 8
  %warp_floor = load i64, ptr @warp_floor
  %floors = call <32 x i64> @spread32(i64 %warp_floor)
  %new = call <32 x i64> @llvm.umax.v32i64(<32 x i64> %old, <32 x i64> %floors)
  store <32 x i64> %new, ptr %warp_place, align 8
  %place = getelementptr i64, ptr @released, i64 %thread
  store i64 %now, ptr %place
  ret i64 %now
}

; After a fence, or a store that may be to a lock or a flag.
define void @release() {
  %now = call i64 @release_in_block()
  %turns = load ptr, ptr @turns
  %first = load i64, ptr @first_turn
  %place = getelementptr %Turn, ptr %turns, i64 %first, i32 2
  store i64 %now, ptr %place
  ret void
}

; At a warp barrier.
define internal void @share_acquired(i64 %first) alwaysinline {
  %has_handovers = load i1, ptr @has_handovers
  br i1 %has_handovers, label %share, label %done
share:
  %place = getelementptr i64, ptr @acquired, i64 %first
  %own = load <32 x i64>, ptr %place, align 8
  %latest = call i64 @llvm.vector.reduce.umax.v32i64(<32 x i64> %own)
  %all = call <32 x i64> @spread32(i64 %latest)
  store <32 x i64> %all, ptr %place, align 8
  br label %done
done:
  ret void
}
