; A batch of shared loads from one base address. The threads of a tile's row all make the same
; batch, so the checks of the first serve the others until a store or a tick comes between.

; The base, the list of loads, the epoch, and each load's bits and taint.
%Batch = type { i64, ptr, i64, [$MAX_LOADS x {i64, i32}] }

@batches = global [1024 x %Batch] zeroinitializer
@epoch = global i64 1

; %loads lists (offset, access) pairs. Returns their bits and taints, until the next call.
define ptr @load_batch(i64 %base, ptr %loads, i64 %count, i64 %width) {
  %list = ptrtoint ptr %loads to i64
  %key = xor i64 %base, %list
  %mixed = mul i64 %key, -7046029254386353131
  %slot = lshr i64 %mixed, 54
  %batch = getelementptr %Batch, ptr @batches, i64 %slot
  %list_place = getelementptr %Batch, ptr %batch, i64 0, i32 1
  %epoch_place = getelementptr %Batch, ptr %batch, i64 0, i32 2
  %results = getelementptr %Batch, ptr %batch, i64 0, i32 3
  %old_base = load i64, ptr %batch
  %old_list = load ptr, ptr %list_place
  %old_epoch = load i64, ptr %epoch_place
  %epoch = load i64, ptr @epoch
  %log = load ptr, ptr @log
  %same_base = icmp eq i64 %old_base, %base
  %same_list = icmp eq ptr %old_list, %loads
  %same_epoch = icmp eq i64 %old_epoch, %epoch
  %is_unsampled = icmp eq ptr %log, null
  %is_same = and i1 %same_base, %same_list
  %is_usable = and i1 %same_epoch, %is_unsampled
  %is_known = and i1 %is_same, %is_usable
  br i1 %is_known, label %known, label %new
known:
  ret ptr %results
new:
  store i64 %base, ptr %batch
  store ptr %loads, ptr %list_place
  store i64 %epoch, ptr %epoch_place
  %filled = tail call ptr @fill_batch(i64 %base, ptr %loads, i64 %count, i64 %width, ptr %results)
  ret ptr %filled
}

define internal ptr @fill_batch(i64 %base, ptr %loads, i64 %count, i64 %width, ptr %results) noinline {
entry:
  %shift = call i64 @llvm.cttz.i64(i64 %width, i1 true)
  %loader_place = getelementptr ptr, ptr @loaders, i64 %shift
  %loader = load ptr, ptr %loader_place
  br label %each
each:
  %index = phi i64 [0, %entry], [%next, %each]
  %pair_place = getelementptr [2 x i64], ptr %loads, i64 %index
  %pair = load [2 x i64], ptr %pair_place
  %offset = extractvalue [2 x i64] %pair, 0
  %access = extractvalue [2 x i64] %pair, 1
  %address = add i64 %base, %offset
  %loaded = call {i64, i32} %loader(i64 %address, i64 %access)
  %place = getelementptr {i64, i32}, ptr %results, i64 %index
  store {i64, i32} %loaded, ptr %place
  %next = add i64 %index, 1
  %has_more = icmp ult i64 %next, %count
  br i1 %has_more, label %each, label %done
done:
  ret ptr %results
}

@loaders = internal constant [4 x ptr] [ptr @load1, ptr @load2, ptr @load4, ptr @load8]

declare i64 @llvm.cttz.i64(i64, i1)

; For lane_batches.ll: a half warp's bases, its results, the list, the epoch, its lanes, and its
; first thread.
%HalfBatch = type { <16 x i64>, [$MAX_LOADS x <16 x i64>], ptr, i64, i16, i64 }

@half_batches = global [64 x %HalfBatch] zeroinitializer

define internal ptr @half_batch(i64 %base, ptr %loads) alwaysinline {
  %list = ptrtoint ptr %loads to i64
  %key = xor i64 %base, %list
  %mixed = mul i64 %key, -7046029254386353131
  %slot = lshr i64 %mixed, 58
  %batch = getelementptr %HalfBatch, ptr @half_batches, i64 %slot
  ret ptr %batch
}

; Whether it holds these loads' results. If not, the caller must put them there.
define internal i1 @claim_half_batch(ptr %batch, i64 %start, i16 %half, <16 x i64> %bases, ptr %loads) alwaysinline {
  %list_place = getelementptr %HalfBatch, ptr %batch, i64 0, i32 2
  %epoch_place = getelementptr %HalfBatch, ptr %batch, i64 0, i32 3
  %half_place = getelementptr %HalfBatch, ptr %batch, i64 0, i32 4
  %thread_place = getelementptr %HalfBatch, ptr %batch, i64 0, i32 5
  %old_bases = load <16 x i64>, ptr %batch, align 8
  %old_list = load ptr, ptr %list_place
  %old_epoch = load i64, ptr %epoch_place
  %old_half = load i16, ptr %half_place
  %old_thread = load i64, ptr %thread_place
  %epoch = load i64, ptr @epoch
  %first = load i64, ptr @first_thread
  %thread = add i64 %first, %start
  %same_bases = call i1 @agree16(<16 x i64> %bases, <16 x i64> %old_bases, i16 %half)
  %same_list = icmp eq ptr %old_list, %loads
  %same_epoch = icmp eq i64 %old_epoch, %epoch
  %same_half = icmp eq i16 %old_half, %half
  %same_loads = and i1 %same_bases, %same_list
  %same_use = and i1 %same_epoch, %same_half
  %is_same = and i1 %same_loads, %same_use
  ; The warp's other half must still make them once, so that the stamps say `several`.
  %distance = xor i64 %old_thread, %thread
  %is_other_half = icmp eq i64 %distance, 16
  %is_known = select i1 %is_other_half, i1 false, i1 %is_same
  br i1 %is_known, label %known, label %new
known:
  ret i1 true
new:
  store <16 x i64> %bases, ptr %batch, align 8
  store ptr %loads, ptr %list_place
  store i64 %epoch, ptr %epoch_place
  store i16 %half, ptr %half_place
  %owner = select i1 %is_same, i64 -1, i64 %thread
  store i64 %owner, ptr %thread_place
  ret i1 false
}
