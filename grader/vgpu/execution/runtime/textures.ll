; Textures and surfaces. An object is the address of its description: see driver/textures.py.

; Its data, class, channels, their bytes and their kind; the factor that normalises an integer, or 0;
; whether it is filtered, and has normalised coordinates; by axis its size, stride and address mode;
; and the colour of its border.
%Texture = type { i64, i64, i64, i64, i64, double, i64, i64, [3 x i64], [3 x i64], [3 x i64], [4 x i32] }

define internal i64 @field(ptr %texture, i64 %number) alwaysinline {
  %place = getelementptr i64, ptr %texture, i64 %number
  %value = load i64, ptr %place
  ret i64 %value
}

define internal <3 x i64> @by_axis(ptr %texture, i64 %number) alwaysinline {
  %place = getelementptr i64, ptr %texture, i64 %number
  %values = load <3 x i64>, ptr %place, align 8
  ret <3 x i64> %values
}

; Null if there is no such object, or it is of another class.
define internal ptr @described(i64 %object, i64 %class, i64 %site) alwaysinline {
  %number = lshr i64 %object, $OFFSET_BITS
  %slot = urem i64 %number, $REGIONS
  %regions = load ptr, ptr @regions
  %region = getelementptr %Region, ptr %regions, i64 %slot
  %size = call i64 @field(ptr %region, i64 4)
  %is_object = icmp eq i64 %size, $TEXTURE_BYTES
  br i1 %is_object, label %object_found, label %wrong
object_found:
  %texture = call ptr @data_at(ptr %region, i64 0)
  %own_class = call i64 @field(ptr %texture, i64 1)
  %is_right = icmp eq i64 %own_class, %class
  br i1 %is_right, label %right, label %wrong
right:
  ; So that the launch is known to have used it.
  %place = call ptr @stamp_place(ptr %region, i64 0)
  %stamp = load i64, ptr %place
  %floor = load i64, ptr @launch_floor
  %is_stale = call i1 @is_before(i64 %stamp, i64 %floor)
  br i1 %is_stale, label %restamp, label %done
restamp:
  store i64 %floor, ptr %place
  br label %done
done:
  ret ptr %texture
wrong:
  %found = phi i64 [0, %0], [%own_class, %object_found]
  call void @tell_once(i64 $WRONG_TEXTURE, i64 %site, i64 %found, i64 %class)
  ret ptr null
}

define internal <3 x i64> @modulo(<3 x i64> %indices, <3 x i64> %sizes) alwaysinline {
  %rests = srem <3 x i64> %indices, %sizes
  %are_negative = icmp slt <3 x i64> %rests, zeroinitializer
  %raised = add <3 x i64> %rests, %sizes
  %result = select <3 x i1> %are_negative, <3 x i64> %raised, <3 x i64> %rests
  ret <3 x i64> %result
}

define internal i1 @is_any(<3 x i1> %bits) alwaysinline {
  %number = bitcast <3 x i1> %bits to i3
  %is_any = icmp ne i3 %number, 0
  ret i1 %is_any
}

; By the address modes. 0 stands for the border.
define internal i64 @texel_address(ptr %texture, <3 x i64> %indices) alwaysinline {
entry:
  %sizes = call <3 x i64> @by_axis(ptr %texture, i64 8)
  %outside = icmp uge <3 x i64> %indices, %sizes
  %is_outside = call i1 @is_any(<3 x i1> %outside)
  br i1 %is_outside, label %beyond, label %inside
beyond:
  %modes = call <3 x i64> @by_axis(ptr %texture, i64 14)
  %borders = icmp eq <3 x i64> %modes, splat (i64 3)
  %on_border = and <3 x i1> %borders, %outside
  %is_border = call i1 @is_any(<3 x i1> %on_border)
  br i1 %is_border, label %border, label %fold
fold:
  %last = sub <3 x i64> %sizes, splat (i64 1)
  %positive = call <3 x i64> @llvm.smax.v3i64(<3 x i64> %indices, <3 x i64> zeroinitializer)
  %clamped = call <3 x i64> @llvm.smin.v3i64(<3 x i64> %positive, <3 x i64> %last)
  %wrapped = call <3 x i64> @modulo(<3 x i64> %indices, <3 x i64> %sizes)
  %period = add <3 x i64> %sizes, %sizes
  %phase = call <3 x i64> @modulo(<3 x i64> %indices, <3 x i64> %period)
  %end = add <3 x i64> %sizes, %last
  %back = sub <3 x i64> %end, %phase
  %mirrored = call <3 x i64> @llvm.smin.v3i64(<3 x i64> %phase, <3 x i64> %back)
  %wrap = icmp eq <3 x i64> %modes, zeroinitializer
  %mirror = icmp eq <3 x i64> %modes, splat (i64 2)
  %unless_mirror = select <3 x i1> %wrap, <3 x i64> %wrapped, <3 x i64> %clamped
  %folded = select <3 x i1> %mirror, <3 x i64> %mirrored, <3 x i64> %unless_mirror
  br label %inside
inside:
  %cell = phi <3 x i64> [%indices, %entry], [%folded, %fold]
  %address = call i64 @cell_address(ptr %texture, <3 x i64> %cell)
  ret i64 %address
border:
  ret i64 0
}

define internal i64 @cell_address(ptr %texture, <3 x i64> %cell) alwaysinline {
  %strides = call <3 x i64> @by_axis(ptr %texture, i64 11)
  %offsets = mul <3 x i64> %cell, %strides
  %offset = call i64 @llvm.vector.reduce.add.v3i64(<3 x i64> %offsets)
  %start = call i64 @field(ptr %texture, i64 0)
  %address = add i64 %start, %offset
  ret i64 %address
}

; Its channels as a kernel gets them, and their taint.
define internal {<4 x i32>, i32} @texel(ptr %texture, <3 x i64> %indices, i64 %site) noinline {
entry:
  %address = call i64 @texel_address(ptr %texture, <3 x i64> %indices)
  %channels = call i64 @field(ptr %texture, i64 2)
  %width = call i64 @field(ptr %texture, i64 3)
  %is_border = icmp eq i64 %address, 0
  br i1 %is_border, label %border, label %each
border:
  %colour_place = getelementptr %Texture, ptr %texture, i64 0, i32 11
  %colour = load <4 x i32>, ptr %colour_place, align 8
  %plain = insertvalue {<4 x i32>, i32} zeroinitializer, <4 x i32> %colour, 0
  ret {<4 x i32>, i32} %plain
each:
  %channel = phi i64 [0, %entry], [%next, %loaded]
  %so_far = phi <4 x i32> [zeroinitializer, %entry], [%raw, %loaded]
  %least = phi i32 [255, %entry], [%taint, %loaded]
  %offset = mul i64 %channel, %width
  %at = add i64 %address, %offset
  switch i64 %width, label %four [i64 1, label %one  i64 2, label %two]
one:
  %byte = call {i64, i32} @load1(i64 %at, i64 %site) noinline
  br label %loaded
two:
  %pair = call {i64, i32} @load2(i64 %at, i64 %site) noinline
  br label %loaded
four:
  %word = call {i64, i32} @load4(i64 %at, i64 %site) noinline
  br label %loaded
loaded:
  %result = phi {i64, i32} [%byte, %one], [%pair, %two], [%word, %four]
  %bits = extractvalue {i64, i32} %result, 0
  %narrow = trunc i64 %bits to i32
  %raw = insertelement <4 x i32> %so_far, i32 %narrow, i64 %channel
  ; One set channel is enough: the kernel may use no other.
  %own_taint = extractvalue {i64, i32} %result, 1
  %taint = call i32 @llvm.umin.i32(i32 %least, i32 %own_taint)
  %next = add i64 %channel, 1
  %has_more = icmp ult i64 %next, %channels
  br i1 %has_more, label %each, label %done
done:
  %values = call <4 x i32> @converted(ptr %texture, <4 x i32> %raw)
  %with_values = insertvalue {<4 x i32>, i32} undef, <4 x i32> %values, 0
  %texel = insertvalue {<4 x i32>, i32} %with_values, i32 %taint, 1
  ret {<4 x i32>, i32} %texel
}

define internal <4 x i32> @converted(ptr %texture, <4 x i32> %raw) alwaysinline {
  %width = call i64 @field(ptr %texture, i64 3)
  %is_whole = icmp eq i64 %width, 4
  br i1 %is_whole, label %whole, label %narrow
whole:
  ret <4 x i32> %raw
narrow:
  %kind = call i64 @field(ptr %texture, i64 4)
  %is_byte = icmp eq i64 %width, 1
  %spare = select i1 %is_byte, <4 x i32> splat (i32 24), <4 x i32> splat (i32 16)
  %top = shl <4 x i32> %raw, %spare
  %is_float = icmp eq i64 %kind, 2
  br i1 %is_float, label %half, label %integer
half:
  ; Its exponent and mantissa, moved into a float's, are too small by 2^112.
  %size_bits = and <4 x i32> %top, splat (i32 2147418112)
  %sign = xor <4 x i32> %top, %size_bits
  %moved = lshr <4 x i32> %size_bits, splat (i32 3)
  %small = bitcast <4 x i32> %moved to <4 x float>
  %size = fmul <4 x float> %small, splat (float 0x46F0000000000000)
  %finite = bitcast <4 x float> %size to <4 x i32>
  %are_special = icmp uge <4 x i32> %size_bits, splat (i32 2080374784)
  %special = or <4 x i32> %moved, splat (i32 2139095040)
  %unsigned = select <4 x i1> %are_special, <4 x i32> %special, <4 x i32> %finite
  %float = or <4 x i32> %unsigned, %sign
  ret <4 x i32> %float
integer:
  %extended = ashr <4 x i32> %top, %spare
  %is_signed = icmp eq i64 %kind, 0
  %numbers = select i1 %is_signed, <4 x i32> %extended, <4 x i32> %raw
  %factor_place = getelementptr %Texture, ptr %texture, i64 0, i32 5
  %factor = load double, ptr %factor_place
  %single = insertelement <4 x double> poison, double %factor, i32 0
  %factors = shufflevector <4 x double> %single, <4 x double> poison, <4 x i32> zeroinitializer
  %exact = sitofp <4 x i32> %numbers to <4 x double>
  %scaled = fmul <4 x double> %exact, %factors
  %limited = call <4 x double> @llvm.maxnum.v4f64(<4 x double> %scaled, <4 x double> splat (double -1.0))
  %rounded = fptrunc <4 x double> %limited to <4 x float>
  %normalised = bitcast <4 x float> %rounded to <4 x i32>
  %is_plain = fcmp oeq double %factor, 0.0
  %values = select i1 %is_plain, <4 x i32> %numbers, <4 x i32> %normalised
  ret <4 x i32> %values
}

define internal i64 @share_of(i64 %whole, i64 %fraction, i1 %is_far, i1 %rounds_up) alwaysinline {
  %product = mul i64 %whole, %fraction
  %half = select i1 %rounds_up, i64 128, i64 127
  %raised = add i64 %product, %half
  %far = lshr i64 %raised, 8
  %near = sub i64 %whole, %far
  %share = select i1 %is_far, i64 %far, i64 %near
  ret i64 %share
}

; Of a corner, out of 256. An H100 splits that along z, x and y in turn, and rounds each time.
define internal i64 @weight_of(<3 x i64> %fractions, <3 x i1> %are_far) alwaysinline {
  %x = extractelement <3 x i64> %fractions, i32 0
  %y = extractelement <3 x i64> %fractions, i32 1
  %z = extractelement <3 x i64> %fractions, i32 2
  %is_far_x = extractelement <3 x i1> %are_far, i32 0
  %is_far_y = extractelement <3 x i1> %are_far, i32 1
  %is_far_z = extractelement <3 x i1> %are_far, i32 2
  %layer = call i64 @share_of(i64 256, i64 %z, i1 %is_far_z, i1 true)
  %column = call i64 @share_of(i64 %layer, i64 %x, i1 %is_far_x, i1 true)
  %weight = call i64 @share_of(i64 %column, i64 %y, i1 %is_far_y, i1 %is_far_x)
  ret i64 %weight
}

; %axes has a bit for each axis that is neither absent nor that of the layers.
define {<4 x i32>, i32} @fetch_texture(i64 %object, i64 %class, i64 %axes, i64 %site, double %x, double %y, double %z) {
entry:
  %texture = call ptr @described(i64 %object, i64 %class, i64 %site)
  %is_missing = icmp eq ptr %texture, null
  br i1 %is_missing, label %missing, label %found
missing:
  ret {<4 x i32>, i32} zeroinitializer
found:
  %with_x = insertelement <3 x double> poison, double %x, i32 0
  %with_y = insertelement <3 x double> %with_x, double %y, i32 1
  %given = insertelement <3 x double> %with_y, double %z, i32 2
  %narrow_axes = trunc i64 %axes to i3
  %are_axes = bitcast i3 %narrow_axes to <3 x i1>
  %sizes = call <3 x i64> @by_axis(ptr %texture, i64 8)
  %lengths = sitofp <3 x i64> %sizes to <3 x double>
  %stretched = fmul <3 x double> %given, %lengths
  %normalised = call i64 @field(ptr %texture, i64 7)
  %is_normalised = icmp ne i64 %normalised, 0
  %are_stretched = select i1 %is_normalised, <3 x i1> %are_axes, <3 x i1> zeroinitializer
  %exact = select <3 x i1> %are_stretched, <3 x double> %stretched, <3 x double> %given
  ; A card has eight bits for the way from one texel to the next.
  %filtered = call i64 @field(ptr %texture, i64 6)
  %is_filtered = icmp ne i64 %filtered, 0
  %are_filtered = select i1 %is_filtered, <3 x i1> %are_axes, <3 x i1> zeroinitializer
  %shift = select <3 x i1> %are_filtered, <3 x double> splat (double -127.5), <3 x double> zeroinitializer
  %scaled = fmul <3 x double> %exact, splat (double 256.0)
  %shifted = fadd <3 x double> %scaled, %shift
  %floored = call <3 x double> @llvm.floor.v3f64(<3 x double> %shifted)
  %free = call <3 x i64> @llvm.fptosi.sat.v3i64.v3f64(<3 x double> %floored)
  %last = sub <3 x i64> %sizes, splat (i64 1)
  %end = shl <3 x i64> %last, splat (i64 8)
  %positive = call <3 x i64> @llvm.smax.v3i64(<3 x i64> %free, <3 x i64> zeroinitializer)
  %clamped = call <3 x i64> @llvm.smin.v3i64(<3 x i64> %positive, <3 x i64> %end)
  %modes = call <3 x i64> @by_axis(ptr %texture, i64 14)
  %clamp = icmp eq <3 x i64> %modes, splat (i64 1)
  %fixed = select <3 x i1> %clamp, <3 x i64> %clamped, <3 x i64> %free
  %indices = ashr <3 x i64> %fixed, splat (i64 8)
  br i1 %is_filtered, label %filter, label %nearest
nearest:
  %only = call {<4 x i32>, i32} @texel(ptr %texture, <3 x i64> %indices, i64 %site)
  ret {<4 x i32>, i32} %only
filter:
  %fractions = and <3 x i64> %fixed, splat (i64 255)
  %far = select <3 x i1> %are_filtered, <3 x i64> %fractions, <3 x i64> zeroinitializer
  br label %each
each:
  %corner = phi i3 [0, %filter], [%next, %step]
  %sum = phi <4 x double> [zeroinitializer, %filter], [%new_sum, %step]
  %worst = phi i32 [0, %filter], [%new_worst, %step]
  %are_far = bitcast i3 %corner to <3 x i1>
  %weight = call i64 @weight_of(<3 x i64> %far, <3 x i1> %are_far)
  %counts = icmp ne i64 %weight, 0
  br i1 %counts, label %add, label %step
add:
  %steps = zext <3 x i1> %are_far to <3 x i64>
  %cell = add <3 x i64> %indices, %steps
  %texel = call {<4 x i32>, i32} @texel(ptr %texture, <3 x i64> %cell, i64 %site)
  %bits = extractvalue {<4 x i32>, i32} %texel, 0
  %floats = bitcast <4 x i32> %bits to <4 x float>
  %values = fpext <4 x float> %floats to <4 x double>
  %share = sitofp i64 %weight to double
  %single = insertelement <4 x double> poison, double %share, i32 0
  %shares = shufflevector <4 x double> %single, <4 x double> poison, <4 x i32> zeroinitializer
  %part = fmul <4 x double> %values, %shares
  %added = fadd <4 x double> %sum, %part
  %taint = extractvalue {<4 x i32>, i32} %texel, 1
  %worse = call i32 @llvm.umax.i32(i32 %worst, i32 %taint)
  br label %step
step:
  %new_sum = phi <4 x double> [%sum, %each], [%added, %add]
  %new_worst = phi i32 [%worst, %each], [%worse, %add]
  %next = add i3 %corner, 1
  %has_more = icmp ne i3 %next, 0
  br i1 %has_more, label %each, label %done
done:
  %mean = fmul <4 x double> %new_sum, splat (double 0.00390625)
  %rounded = fptrunc <4 x double> %mean to <4 x float>
  %result_bits = bitcast <4 x float> %rounded to <4 x i32>
  %with_bits = insertvalue {<4 x i32>, i32} undef, <4 x i32> %result_bits, 0
  %result = insertvalue {<4 x i32>, i32} %with_bits, i32 %new_worst, 1
  ret {<4 x i32>, i32} %result
}

; Of these bytes of a surface, or 0 for none. Beyond it, %mode 0 reports, 1 clamps and 2 does neither.
define i64 @surface_address(i64 %object, i64 %class, i64 %mode, i64 %site, i64 %width, i64 %x, i64 %y, i64 %z) {
  %surface = call ptr @described(i64 %object, i64 %class, i64 %site)
  %is_missing = icmp eq ptr %surface, null
  br i1 %is_missing, label %none, label %found
found:
  %with_x = insertelement <3 x i64> poison, i64 %x, i32 0
  %with_y = insertelement <3 x i64> %with_x, i64 %y, i32 1
  %given = insertelement <3 x i64> %with_y, i64 %z, i32 2
  %sizes = call <3 x i64> @by_axis(ptr %surface, i64 8)
  %widths = insertelement <3 x i64> splat (i64 1), i64 %width, i32 0
  %last = sub <3 x i64> %sizes, %widths
  %below = call <3 x i64> @llvm.smin.v3i64(<3 x i64> %given, <3 x i64> %last)
  %cell = call <3 x i64> @llvm.smax.v3i64(<3 x i64> %below, <3 x i64> zeroinitializer)
  %outside = icmp ne <3 x i64> %cell, %given
  %is_outside = call i1 @is_any(<3 x i1> %outside)
  br i1 %is_outside, label %beyond, label %inside
beyond:
  switch i64 %mode, label %none [i64 0, label %report  i64 1, label %inside]
report:
  %axis_bits = bitcast <3 x i1> %outside to i3
  %narrow_axis = call i3 @llvm.cttz.i3(i3 %axis_bits, i1 true)
  %axis = zext i3 %narrow_axis to i64
  %index = extractelement <3 x i64> %given, i64 %axis
  %size = extractelement <3 x i64> %sizes, i64 %axis
  %room = shl i64 %size, 2
  %detail = or i64 %room, %axis
  call void @tell_once(i64 $OUTSIDE_SURFACE, i64 %site, i64 %index, i64 %detail)
  br label %none
inside:
  %address = call i64 @cell_address(ptr %surface, <3 x i64> %cell)
  ret i64 %address
none:
  ret i64 0
}
