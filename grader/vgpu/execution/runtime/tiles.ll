; Does a warp's steps on tensor cores: see lowering/matrices.py. Their accesses count as those of
; the warp's first thread, with a warp barrier before and after.

; Its function, its access, where its lanes' addresses and strides lie, and its registers' rows.
%Step = type { ptr, i64, i64, [$STEP_REGISTERS x i32] }

@fragments = global ptr null            ; each warp's rows
@fragment_bytes = global i64 0

; A tile on its way: where each line lies, its cells side by side, and a taint for each cell.
@line_addresses = global [32 x i64] zeroinitializer, align 64
@tile_bits = global [1056 x i8] zeroinitializer, align 64
@tile_marks = global [512 x i8] zeroinitializer, align 64

define internal void @run_tiles(i64 %first, i32 %lanes) noinline {
entry:
  %leader = call i64 @lowest_thread(i64 %first, i32 %lanes)
  call void @tick(ptr @warp_floor)
  call void @share_acquired(i64 %first)
  call void @become(i64 %leader)
  %list_place = getelementptr ptr, ptr @offers, i64 %leader
  %list = load ptr, ptr %list_place
  %fragments = load ptr, ptr @fragments
  %bytes = load i64, ptr @fragment_bytes
  %warp = lshr i64 %first, 5
  %offset = mul i64 %warp, %bytes
  %rows = getelementptr i8, ptr %fragments, i64 %offset
  %is_whole = icmp eq i32 %lanes, -1
  br i1 %is_whole, label %each, label %partial
partial:
  %wide_lanes = zext i32 %lanes to i64
  call i64 @tell(i64 $PARTIAL_WARP, i64 0, i64 %leader, i64 %wide_lanes)
  ret void
each:
  %step = phi ptr [%list, %entry], [%next, %run]
  %function = load ptr, ptr %step
  %is_end = icmp eq ptr %function, null
  br i1 %is_end, label %done, label %run
run:
  call void %function(ptr %rows, ptr %step)
  %next = getelementptr %Step, ptr %step, i64 1
  br label %each
done:
  ret void
}

define internal i64 @access_of(ptr %step) alwaysinline {
  %place = getelementptr %Step, ptr %step, i64 0, i32 1
  %access = load i64, ptr %place
  ret i64 %access
}

define internal <32 x i64> @spread32(i64 %value) alwaysinline {
  %single = insertelement <32 x i64> poison, i64 %value, i32 0
  %all = shufflevector <32 x i64> %single, <32 x i64> poison, <32 x i32> zeroinitializer
  ret <32 x i64> %all
}

define internal i64 @line_address(i64 %line) alwaysinline {
  %place = getelementptr i64, ptr @line_addresses, i64 %line
  %address = load i64, ptr %place
  ret i64 %address
}

; Fills @line_addresses. Returns the step's site.
define internal i64 @find_lines(ptr %rows, ptr %step, i64 %lines, i64 %bytes, i1 %has_stride) noinline {
entry:
  %access = call i64 @access_of(ptr %step)
  %site = urem i64 %access, $SITE_LIMIT
  %offset_place = getelementptr %Step, ptr %step, i64 0, i32 2
  %offset = load i64, ptr %offset_place
  %place = getelementptr i8, ptr %rows, i64 %offset
  %given = load <32 x i64>, ptr %place, align 8
  br i1 %has_stride, label %strided, label %found
strided:
  %stride_place = getelementptr [32 x i64], ptr %place, i64 1
  %strides = load <32 x i64>, ptr %stride_place, align 8
  %start = load i64, ptr %place
  %stride = load i64, ptr %stride_place
  %starts = call <32 x i64> @spread32(i64 %start)
  %same_strides = call <32 x i64> @spread32(i64 %stride)
  %numbers = call <32 x i64> @llvm.stepvector.v32i64()
  %distances = mul <32 x i64> %numbers, %same_strides
  %computed = add <32 x i64> %starts, %distances
  %other_starts = icmp ne <32 x i64> %given, %starts
  %other_strides = icmp ne <32 x i64> %strides, %same_strides
  %others = or <32 x i1> %other_starts, %other_strides
  %other_lanes = bitcast <32 x i1> %others to i32
  %agree = icmp eq i32 %other_lanes, 0
  br i1 %agree, label %found, label %mixed
mixed:
  %lane = call i64 @lowest_thread(i64 0, i32 %other_lanes)
  call i64 @tell(i64 $MIXED_TILES, i64 %site, i64 %lane, i64 0)
  br label %found
found:
  %addresses = phi <32 x i64> [%given, %entry], [%computed, %strided], [%computed, %mixed]
  store <32 x i64> %addresses, ptr @line_addresses
  %log = load ptr, ptr @log
  %probe = lshr i64 %access, $PROBE_SHIFT
  %is_sampled = icmp ne ptr %log, null
  %has_probe = icmp ne i64 %probe, 0
  %is_logged = and i1 %is_sampled, %has_probe
  br i1 %is_logged, label %logged, label %done
logged:
  %total = mul i64 %lines, %bytes
  %part = lshr i64 %total, 5
  %share = select i1 %has_stride, i64 %part, i64 %bytes
  call void @log_tile(i64 %probe, i64 %lines, i64 %bytes, i64 %share)
  br label %done
done:
  ret i64 %site
}

; For the costs, each lane has an equal share of the tile.
define internal void @log_tile(i64 %probe, i64 %lines, i64 %bytes, i64 %share) noinline {
entry:
  %first = load i64, ptr @thread
  br label %each
each:
  %lane = phi i64 [0, %entry], [%next, %each]
  %byte = mul i64 %lane, %share
  %counted = udiv i64 %byte, %bytes
  %line = urem i64 %counted, %lines
  %along = urem i64 %byte, %bytes
  %start = call i64 @line_address(i64 %line)
  %pointer = add i64 %start, %along
  %address = call i64 @on_device(i64 %pointer)
  %thread = add i64 %first, %lane
  call void @become(i64 %thread)
  call void @log_probe(i64 %probe, i64 %address)
  %next = add i64 %lane, 1
  %has_more = icmp ult i64 %next, 32
  br i1 %has_more, label %each, label %done
done:
  call void @become(i64 %first)
  ret void
}

; The line's address on the device.
define internal i64 @aligned_line(i64 %line, i64 %bytes, i64 %site) alwaysinline {
  %pointer = call i64 @line_address(i64 %line)
  %address = call i64 @on_device(i64 %pointer)
  %unit = call i64 @llvm.umin.i64(i64 %bytes, i64 16)
  %low_bits = sub i64 %unit, 1
  %is_misaligned = call i1 @has_bits(i64 %address, i64 %low_bits)
  br i1 %is_misaligned, label %misaligned, label %done
misaligned:
  call void @tell_once(i64 $MISALIGNED_TILE, i64 %site, i64 %address, i64 %line)
  br label %done
done:
  ret i64 %address
}

; Up to eight words that are set, and that nobody has written lately. False for any others.
define internal i1 @load_words(i64 %address, i64 %bytes, i64 %stamp, ptr %target) alwaysinline {
  %in_block = icmp ult i64 %address, 4294967296
  %offset_bits = select i1 %in_block, i64 $BLOCK_OFFSET_BITS, i64 $OFFSET_BITS
  %number = lshr i64 %address, %offset_bits
  %is_known = icmp ult i64 %number, $REGIONS
  br i1 %is_known, label %known, label %refuse
known:
  %regions = load ptr, ptr @regions
  %table = select i1 %in_block, ptr @block_regions, ptr %regions
  %region = getelementptr %Region, ptr %table, i64 %number
  %offset = call i64 @offset_in(i64 %address, i64 %offset_bits)
  %end = add i64 %offset, %bytes
  %last = sub i64 %end, 4
  %first_fits = call i1 @fits(ptr %region, i64 %offset, i64 2)
  %last_fits = call i1 @fits(ptr %region, i64 %last, i64 2)
  %fit = and i1 %first_fits, %last_fits
  %is_private = call i1 @is_private(ptr %region)
  %is_usable = select i1 %is_private, i1 false, i1 %fit
  br i1 %is_usable, label %inside, label %refuse
inside:
  %words = lshr i64 %bytes, 2
  %past = shl i64 1, %words
  %ones = sub i64 %past, 1
  %used_bits = trunc i64 %ones to i8
  %used = bitcast i8 %used_bits to <8 x i1>
  %marks_place = call ptr @marks_at(ptr %region, i64 %offset)
  %marks = call <8 x i32> @llvm.masked.load.v8i32.p0(ptr align 1 %marks_place, <8 x i1> %used, <8 x i32> zeroinitializer)
  %high_marks = and <8 x i32> %marks, splat (i32 $UNSET_BITS)
  %unset = icmp ne <8 x i32> %high_marks, zeroinitializer
  %word = lshr i64 %offset, 2
  %last_place = call ptr @stamp_place(ptr %region, i64 %word)
  %stamps = call <8 x i64> @llvm.masked.load.v8i64.p0(ptr align 8 %last_place, <8 x i1> %used, <8 x i64> zeroinitializer)
  br i1 %in_block, label %shared, label %device
shared:
  %barrier_floors = call <8 x i64> @spread8(ptr @barrier_floor)
  %recent = icmp uge <8 x i64> %stamps, %barrier_floors
  %plane = call ptr @readers_of(ptr %region)
  %reader_place = getelementptr i64, ptr %plane, i64 %word
  %readers = call <8 x i64> @llvm.masked.load.v8i64.p0(ptr align 8 %reader_place, <8 x i1> %used, <8 x i64> zeroinitializer)
  %old_readers = icmp ult <8 x i64> %readers, %barrier_floors
  br label %judge
device:
  %launch_floors = call <8 x i64> @spread8(ptr @launch_floor)
  %times = and <8 x i64> %stamps, splat (i64 $TIME_MASK)
  %stale = icmp ult <8 x i64> %times, %launch_floors
  %write_bits = and <8 x i64> %stamps, splat (i64 $WRITE_BIT)
  %writes = icmp ne <8 x i64> %write_bits, zeroinitializer
  %written = select <8 x i1> %stale, <8 x i1> zeroinitializer, <8 x i1> %writes
  br label %judge
judge:
  %doubtful = phi <8 x i1> [%recent, %shared], [%written, %device]
  %replaced = phi <8 x i1> [%old_readers, %shared], [%stale, %device]
  %place = phi ptr [%reader_place, %shared], [%last_place, %device]
  %unusual = or <8 x i1> %doubtful, %unset
  %unusual_bits = bitcast <8 x i1> %unusual to i8
  %is_plain = icmp eq i8 %unusual_bits, 0
  br i1 %is_plain, label %read, label %refuse
read:
  %data = call ptr @data_at(ptr %region, i64 %offset)
  %values = call <8 x i32> @llvm.masked.load.v8i32.p0(ptr align 1 %data, <8 x i1> %used, <8 x i32> zeroinitializer)
  store <8 x i32> %values, ptr %target, align 1
  %chosen = and <8 x i1> %replaced, %used
  %chosen_bits = bitcast <8 x i1> %chosen to i8
  %is_kept = icmp eq i8 %chosen_bits, 0
  br i1 %is_kept, label %done, label %restamp
restamp:
  %single = insertelement <8 x i64> poison, i64 %stamp, i32 0
  %own = shufflevector <8 x i64> %single, <8 x i64> poison, <8 x i32> zeroinitializer
  call void @llvm.masked.store.v8i64.p0(<8 x i64> %own, ptr align 8 %place, <8 x i1> %chosen)
  br label %done
done:
  ret i1 true
refuse:
  ret i1 false
}

define internal <8 x i64> @spread8(ptr %place) alwaysinline {
  %value = load <1 x i64>, ptr %place
  %all = shufflevector <1 x i64> %value, <1 x i64> poison, <8 x i32> zeroinitializer
  ret <8 x i64> %all
}

; Cell by cell, between memory and the tile from its byte %start on. True if a load is tainted.
define internal i1 @move_cells(i64 %address, i64 %bytes, i64 %width, i64 %site, i64 %start, i1 %is_store) noinline {
entry:
  %shift = call i64 @llvm.cttz.i64(i64 %width, i1 true)
  br label %each
each:
  %along = phi i64 [0, %entry], [%next, %moved]
  %seen = phi i32 [0, %entry], [%all_seen, %moved]
  %cell_address = add i64 %address, %along
  %byte = add i64 %start, %along
  %cell = lshr i64 %byte, %shift
  %bits_place = getelementptr i8, ptr @tile_bits, i64 %byte
  %mark_place = getelementptr i8, ptr @tile_marks, i64 %cell
  br i1 %is_store, label %store, label %load
load:
  %loader_place = getelementptr ptr, ptr @loaders, i64 %shift
  %loader = load ptr, ptr %loader_place
  %loaded = call {i64, i32} %loader(i64 %cell_address, i64 %site)
  %bits = extractvalue {i64, i32} %loaded, 0
  %taint = extractvalue {i64, i32} %loaded, 1
  %mark = trunc i32 %taint to i8
  store i64 %bits, ptr %bits_place, align 1
  store i8 %mark, ptr %mark_place
  br label %moved
store:
  %following = load i64, ptr %bits_place, align 1
  %own_bits = shl i64 %width, 3
  %spare_bits = sub i64 64, %own_bits
  %own = lshr i64 -1, %spare_bits
  %value = and i64 %following, %own
  %given_mark = load i8, ptr %mark_place
  %given_taint = zext i8 %given_mark to i32
  %storer_place = getelementptr ptr, ptr @storers, i64 %shift
  %storer = load ptr, ptr %storer_place
  call void %storer(i64 %cell_address, i64 %site, i64 %value, i32 %given_taint)
  br label %moved
moved:
  %found = phi i32 [%taint, %load], [0, %store]
  %all_seen = or i32 %seen, %found
  %next = add i64 %along, %width
  %has_more = icmp ult i64 %next, %bytes
  br i1 %has_more, label %each, label %done
done:
  %is_tainted = icmp ne i32 %all_seen, 0
  ret i1 %is_tainted
}

@storers = internal constant [4 x ptr] [ptr @store1, ptr @store2, ptr @store4, ptr @store8]

; True if some cell is tainted.
define i1 @load_tile(ptr %rows, ptr %step, i64 %lines, i64 %bytes, i64 %width, i1 %has_stride) {
entry:
  %site = call i64 @find_lines(ptr %rows, ptr %step, i64 %lines, i64 %bytes, i1 %has_stride)
  %stamp = call i64 @own_stamp(i64 %site, i64 0, i64 4, i64 0)
  %piece = call i64 @llvm.umin.i64(i64 %bytes, i64 32)
  store <512 x i8> zeroinitializer, ptr @tile_marks, align 64
  br label %each_line
each_line:
  %line = phi i64 [0, %entry], [%next_line, %line_done]
  %tainted_before = phi i1 [false, %entry], [%is_tainted, %line_done]
  %line_address = call i64 @aligned_line(i64 %line, i64 %bytes, i64 %site)
  %line_start = mul i64 %line, %bytes
  br label %each
each:
  %along = phi i64 [0, %each_line], [%next, %loaded]
  %was_tainted = phi i1 [%tainted_before, %each_line], [%is_tainted, %loaded]
  %address = add i64 %line_address, %along
  %start = add i64 %line_start, %along
  %target = getelementptr i8, ptr @tile_bits, i64 %start
  %has_loaded = call i1 @load_words(i64 %address, i64 %piece, i64 %stamp, ptr %target)
  br i1 %has_loaded, label %loaded, label %slowly
slowly:
  %has_taint = call i1 @move_cells(i64 %address, i64 %piece, i64 %width, i64 %site, i64 %start, i1 false)
  %any_taint = or i1 %was_tainted, %has_taint
  br label %loaded
loaded:
  %is_tainted = phi i1 [%was_tainted, %each], [%any_taint, %slowly]
  %next = add i64 %along, %piece
  %has_more = icmp ult i64 %next, %bytes
  br i1 %has_more, label %each, label %line_done
line_done:
  %next_line = add i64 %line, 1
  %has_lines = icmp ult i64 %next_line, %lines
  br i1 %has_lines, label %each_line, label %done
done:
  ret i1 %is_tainted
}

define void @store_tile(ptr %rows, ptr %step, i64 %lines, i64 %bytes, i64 %width, i1 %has_stride) {
entry:
  %site = call i64 @find_lines(ptr %rows, ptr %step, i64 %lines, i64 %bytes, i1 %has_stride)
  br label %each
each:
  %line = phi i64 [0, %entry], [%next, %each]
  %address = call i64 @aligned_line(i64 %line, i64 %bytes, i64 %site)
  %start = mul i64 %line, %bytes
  call i1 @move_cells(i64 %address, i64 %bytes, i64 %width, i64 %site, i64 %start, i1 true)
  %next = add i64 %line, 1
  %has_more = icmp ult i64 %next, %lines
  br i1 %has_more, label %each, label %done
done:
  ret void
}

; Among these taints, those of variables with no value get the mark of the step's line.
define void @mark_variables(ptr %step, ptr %taints, i64 %count) {
entry:
  br label %each
each:
  %cell = phi i64 [0, %entry], [%next, %marked]
  %place = getelementptr i8, ptr %taints, i64 %cell
  %taint = load i8, ptr %place
  %is_variable = icmp eq i8 %taint, $MARK_UNSET
  br i1 %is_variable, label %variable, label %marked
variable:
  %access = call i64 @access_of(ptr %step)
  %mark = call i8 @unset_mark(i64 $UNSET_VARIABLE, i64 %access, i64 0)
  store i8 %mark, ptr %place
  br label %marked
marked:
  %next = add i64 %cell, 1
  %has_more = icmp ult i64 %next, %count
  br i1 %has_more, label %each, label %done
done:
  ret void
}
