; As load_batches.ll, for the lanes of a warp and loads of $WIDTH bytes. Their bases are in
; @lane_addresses. %bits and %taints get a row of 32 lanes for each load.

; All lanes read the same cells, which lie side by side: that is one row, with several readers.
define internal i1 @load_run$WIDTH(i64 %start, i32 %lanes, i64 %base, ptr %loads, i64 %count, ptr %bits) alwaysinline {
entry:
  %pair = load [2 x i64], ptr %loads
  %offset = extractvalue [2 x i64] %pair, 0
  %access = extractvalue [2 x i64] %pair, 1
  %address = add i64 %base, %offset
  %past = shl i64 1, %count
  %wide_cells = sub i64 %past, 1
  %cells = trunc i64 %wide_cells to i16
  %row = call {ptr, i64} @find_row$WIDTH(i16 %cells, i64 %address)
  %region = extractvalue {ptr, i64} %row, 0
  %at = extractvalue {ptr, i64} %row, 1
  %is_found = icmp ne ptr %region, null
  %in_block = icmp ult i64 %address, 4294967296
  %is_row = and i1 %is_found, %in_block
  br i1 %is_row, label %check, label %refuse
check:
  %first = call i64 @lowest_thread(i64 0, i32 %lanes)
  call i64 @become_lane(i64 %first)
  %single = call i64 @own_stamp(i64 %access, i64 0, i64 4, i64 0)
  %rest = call i32 @without_lowest(i32 %lanes)
  %is_alone = icmp eq i32 %rest, 0
  %several = select i1 %is_alone, i64 0, i64 $SEVERAL_BIT
  %stamp = or i64 %single, %several
  %stamps = call <$WORDS x i64> @for_words$WIDTH(i64 %stamp)
  %has_loaded = call i1 @load_row$WIDTH(i64 0, i16 %cells, ptr %region, i64 %at, i1 true, <$WORDS x i64> %stamps)
  br i1 %has_loaded, label %each, label %refuse
each:
  %index = phi i64 [0, %check], [%next, %each]
  %source = getelementptr i$BITS, ptr @lane_bits, i64 %index
  %value = load i$BITS, ptr %source
  %one = insertelement <16 x i$BITS> poison, i$BITS %value, i32 0
  %values = shufflevector <16 x i$BITS> %one, <16 x i$BITS> poison, <16 x i32> zeroinitializer
  %place = getelementptr [32 x i$BITS], ptr %bits, i64 %index, i64 %start
  store <16 x i$BITS> %values, ptr %place, align 8
  %next = add i64 %index, 1
  %has_more = icmp ult i64 %next, %count
  br i1 %has_more, label %each, label %done
done:
  ret i1 true
refuse:
  ret i1 false
}

; Makes each load, and keeps the results in %kept too. True if none is tainted.
define internal i1 @fill_half$WIDTH(i64 %start, i32 %lanes, ptr %loads, i64 %count, ptr %kept, ptr %taints) noinline {
entry:
  %addresses = getelementptr i64, ptr @lane_addresses, i64 %start
  %bases = load <16 x i64>, ptr %addresses, align 8
  br label %each
each:
  %index = phi i64 [0, %entry], [%next, %each]
  %seen = phi <16 x i8> [zeroinitializer, %entry], [%all_seen, %each]
  %pair_place = getelementptr [2 x i64], ptr %loads, i64 %index
  %pair = load [2 x i64], ptr %pair_place
  %offset = extractvalue [2 x i64] %pair, 0
  %access = extractvalue [2 x i64] %pair, 1
  %offsets = call <16 x i64> @spread16(i64 %offset)
  %moved = add <16 x i64> %bases, %offsets
  store <16 x i64> %moved, ptr %addresses, align 8
  call void @load_lanes$WIDTH(i32 %lanes, i64 %access) noinline
  %source = getelementptr i$BITS, ptr @lane_bits, i64 %start
  %values = load <16 x i$BITS>, ptr %source, align 8
  %place = getelementptr <16 x i$BITS>, ptr %kept, i64 %index
  store <16 x i$BITS> %values, ptr %place, align 8
  %taint_source = getelementptr i8, ptr @lane_taints, i64 %start
  %marks = load <16 x i8>, ptr %taint_source, align 8
  %taint_place = getelementptr [32 x i8], ptr %taints, i64 %index, i64 %start
  store <16 x i8> %marks, ptr %taint_place, align 8
  %all_seen = or <16 x i8> %seen, %marks
  %next = add i64 %index, 1
  %has_more = icmp ult i64 %next, %count
  br i1 %has_more, label %each, label %done
done:
  %any = bitcast <16 x i8> %all_seen to i128
  %is_clean = icmp eq i128 %any, 0
  ret i1 %is_clean
}

define internal void @batch_half$WIDTH(i64 %start, i32 %warp, ptr %loads, i64 %count, i1 %is_run, ptr %bits, ptr %taints) noinline {
entry:
  %shift = trunc i64 %start to i32
  %shifted = lshr i32 %warp, %shift
  %half = trunc i32 %shifted to i16
  %low = zext i16 %half to i32
  %lanes = shl i32 %low, %shift
  %is_idle = icmp eq i32 %lanes, 0
  br i1 %is_idle, label %done, label %look
look:
  %first = call i64 @lowest_thread(i64 0, i32 %lanes)
  %first_place = getelementptr i64, ptr @lane_addresses, i64 %first
  %base = load i64, ptr %first_place
  %place = getelementptr i64, ptr @lane_addresses, i64 %start
  %bases = load <16 x i64>, ptr %place, align 8
  %repeated = call <16 x i64> @spread16(i64 %base)
  %is_same = call i1 @agree16(<16 x i64> %bases, <16 x i64> %repeated, i16 %half)
  %is_one_row = and i1 %is_same, %is_run
  br i1 %is_one_row, label %run, label %search
run:
  %has_loaded = call i1 @load_run$WIDTH(i64 %start, i32 %lanes, i64 %base, ptr %loads, i64 %count, ptr %bits)
  br i1 %has_loaded, label %done, label %search
search:
  %batch = call ptr @half_batch(i64 %base, ptr %loads)
  %kept = getelementptr %HalfBatch, ptr %batch, i64 0, i32 1
  %is_known = call i1 @claim_half_batch(ptr %batch, i64 %start, i16 %half, <16 x i64> %bases, ptr %loads)
  br i1 %is_known, label %each, label %new
new:
  %is_clean = call i1 @fill_half$WIDTH(i64 %start, i32 %lanes, ptr %loads, i64 %count, ptr %kept, ptr %taints)
  br i1 %is_clean, label %each, label %forget
forget:
  %list_place = getelementptr %HalfBatch, ptr %batch, i64 0, i32 2
  store ptr null, ptr %list_place
  br label %each
each:
  %index = phi i64 [0, %search], [0, %new], [0, %forget], [%next, %each]
  %source = getelementptr <16 x i$BITS>, ptr %kept, i64 %index
  %values = load <16 x i$BITS>, ptr %source, align 8
  %target = getelementptr [32 x i$BITS], ptr %bits, i64 %index, i64 %start
  store <16 x i$BITS> %values, ptr %target, align 8
  %next = add i64 %index, 1
  %has_more = icmp ult i64 %next, %count
  br i1 %has_more, label %each, label %done
done:
  ret void
}

define void @load_batch_lanes$WIDTH(i32 %lanes, ptr %loads, i64 %count, i1 %is_run, ptr %bits, ptr %taints) {
  store [$MAX_LOADS x <32 x i8>] zeroinitializer, ptr %taints, align 8
  call void @batch_half$WIDTH(i64 0, i32 %lanes, ptr %loads, i64 %count, i1 %is_run, ptr %bits, ptr %taints)
  call void @batch_half$WIDTH(i64 16, i32 %lanes, ptr %loads, i64 %count, i1 %is_run, ptr %bits, ptr %taints)
  ret void
}
