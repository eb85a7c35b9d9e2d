; Asynchronous copies into shared memory. A word's target is unset from the start of its copy until
; that is waited for. Meanwhile its bits lie here, in a list for each thread.

; Its target or 0 once it has landed, the next in its list, its group, its mbarrier or 0, its bits,
; its site and its taint. layout.py has the same for Python.
%Word = type { i32, i32, i32, i32, i32, i16, i8 }
; How many words have been used, the first free one, each thread's first and last word and number
; of groups, and the words. Number 0 is none.
%Copies = type { i32, i32, [$MAX_THREADS x [3 x i32]], [0 x %Word] }

@copies = global ptr null
@copy_capacity = global i64 0

define internal ptr @copy_field(i32 %number, i64 %field) alwaysinline {
  %copies = load ptr, ptr @copies
  %word = getelementptr %Copies, ptr %copies, i64 0, i32 3, i32 %number
  %place = getelementptr i32, ptr %word, i64 %field
  ret ptr %place
}

define internal ptr @own_list(i64 %field) alwaysinline {
  %copies = load ptr, ptr @copies
  %thread = load i64, ptr @thread
  %place = getelementptr %Copies, ptr %copies, i64 0, i32 2, i64 %thread, i64 %field
  ret ptr %place
}

; 0 if there is no room, which takes many copies at once to each cell.
define internal i32 @free_word() alwaysinline {
  %copies = load ptr, ptr @copies
  %free_place = getelementptr %Copies, ptr %copies, i64 0, i32 1
  %free = load i32, ptr %free_place
  %has_free = icmp ne i32 %free, 0
  br i1 %has_free, label %reuse, label %grow
reuse:
  %next_place = call ptr @copy_field(i32 %free, i64 1)
  %next = load i32, ptr %next_place
  store i32 %next, ptr %free_place
  ret i32 %free
grow:
  %used = load i32, ptr %copies
  %capacity = load i32, ptr @copy_capacity
  %more = add i32 %used, 1
  %has_room = icmp ult i32 %more, %capacity
  %now_used = select i1 %has_room, i32 %more, i32 %used
  store i32 %now_used, ptr %copies
  %number = select i1 %has_room, i32 %more, i32 0
  ret i32 %number
}

define internal void @start_word(i64 %target, i64 %access, {i64, i32} %loaded, i64 %mbarrier) alwaysinline {
  %bits = extractvalue {i64, i32} %loaded, 0
  %taint = extractvalue {i64, i32} %loaded, 1
  %number = call i32 @free_word()
  %has_room = icmp ne i32 %number, 0
  br i1 %has_room, label %later, label %at_once
at_once:
  call void @store4(i64 %target, i64 %access, i64 %bits, i32 %taint)
  ret void
later:
  call void @store4(i64 %target, i64 %access, i64 $UNSET_WORD, i32 $MARK_UNSET)
  %group_place = call ptr @own_list(i64 2)
  %group = load i32, ptr %group_place
  %narrow_target = trunc i64 %target to i32
  %narrow_mbarrier = trunc i64 %mbarrier to i32
  %narrow_bits = trunc i64 %bits to i32
  %site = trunc i64 %access to i16
  %mark = trunc i32 %taint to i8
  %with_target = insertvalue %Word zeroinitializer, i32 %narrow_target, 0
  %with_group = insertvalue %Word %with_target, i32 %group, 2
  %with_mbarrier = insertvalue %Word %with_group, i32 %narrow_mbarrier, 3
  %with_bits = insertvalue %Word %with_mbarrier, i32 %narrow_bits, 4
  %with_site = insertvalue %Word %with_bits, i16 %site, 5
  %word = insertvalue %Word %with_site, i8 %mark, 6
  %place = call ptr @copy_field(i32 %number, i64 0)
  store %Word %word, ptr %place
  %first_place = call ptr @own_list(i64 0)
  %last_place = call ptr @own_list(i64 1)
  %first = load i32, ptr %first_place
  %last = load i32, ptr %last_place
  %is_empty = icmp eq i32 %first, 0
  %after_last = call ptr @copy_field(i32 %last, i64 1)
  %link = select i1 %is_empty, ptr %first_place, ptr %after_last
  store i32 %number, ptr %link
  store i32 %number, ptr %last_place
  ret void
}

; Fewer than four bytes, and then zeros.
define internal {i64, i32} @load_rest(i64 %source, i64 %site, i64 %bytes) noinline {
entry:
  br label %check
check:
  %left = phi i64 [%bytes, %entry], [%index, %each]
  %bits = phi i64 [0, %entry], [%new_bits, %each]
  %has_more = icmp sgt i64 %left, 0
  br i1 %has_more, label %each, label %done
each:
  %index = sub i64 %left, 1
  %address = add i64 %source, %index
  %loaded = call {i64, i32} @load1(i64 %address, i64 %site)
  %wide = extractvalue {i64, i32} %loaded, 0
  %byte = and i64 %wide, 255
  %shifted = shl i64 %bits, 8
  %new_bits = or i64 %shifted, %byte
  br label %check
done:
  %result = insertvalue {i64, i32} zeroinitializer, i64 %bits, 0
  ret {i64, i32} %result
}

; Only %given of the bytes come from the source. The probes of the accesses are for the first word.
define void @start_copy(i64 %target, i64 %write, i64 %source, i64 %read, i64 %bytes, i64 %given, i64 %mbarrier) {
entry:
  %site = urem i64 %read, $SITE_LIMIT
  call void @finish_copies(i64 %site, i64 -1)
  br label %check
check:
  %along = phi i64 [0, %entry], [%next, %start]
  %own_write = phi i64 [%write, %entry], [%site, %start]
  %own_read = phi i64 [%read, %entry], [%site, %start]
  %has_more = icmp ult i64 %along, %bytes
  br i1 %has_more, label %each, label %done
each:
  %from = add i64 %source, %along
  %left = sub i64 %given, %along
  %is_whole = icmp sge i64 %left, 4
  br i1 %is_whole, label %whole, label %rest
whole:
  %word = call {i64, i32} @load4(i64 %from, i64 %own_read)
  br label %start
rest:
  %padded = call {i64, i32} @load_rest(i64 %from, i64 %site, i64 %left)
  br label %start
start:
  %loaded = phi {i64, i32} [%word, %whole], [%padded, %rest]
  %to = add i64 %target, %along
  call void @start_word(i64 %to, i64 %own_write, {i64, i32} %loaded, i64 %mbarrier)
  %next = add i64 %along, 4
  br label %check
done:
  ret void
}

define void @commit_copies() {
  %place = call ptr @own_list(i64 2)
  %groups = load i32, ptr %place
  %more = add i32 %groups, 1
  store i32 %more, ptr %place
  ret void
}

; All but the thread's %kept latest groups land, as stores at this site. With -1, none does, and
; only the words that have landed already leave the list.
define void @finish_copies(i64 %site, i64 %kept) {
entry:
  %copies = load ptr, ptr @copies
  %free_place = getelementptr %Copies, ptr %copies, i64 0, i32 1
  %first_place = call ptr @own_list(i64 0)
  %groups_place = call ptr @own_list(i64 2)
  %groups = load i32, ptr %groups_place
  br label %check
check:
  %number = load i32, ptr %first_place
  %is_empty = icmp eq i32 %number, 0
  br i1 %is_empty, label %done, label %look
look:
  %place = call ptr @copy_field(i32 %number, i64 0)
  %word = load %Word, ptr %place
  %target = extractvalue %Word %word, 0
  %has_landed = icmp eq i32 %target, 0
  br i1 %has_landed, label %drop, label %pending
pending:
  %group = extractvalue %Word %word, 2
  %age = sub i32 %groups, %group
  %wide_age = zext i32 %age to i64
  %is_due = icmp ugt i64 %wide_age, %kept
  br i1 %is_due, label %land, label %done
land:
  %address = zext i32 %target to i64
  %bits = extractvalue %Word %word, 4
  %wide_bits = zext i32 %bits to i64
  %mark = extractvalue %Word %word, 6
  %taint = zext i8 %mark to i32
  call void @store4(i64 %address, i64 %site, i64 %wide_bits, i32 %taint)
  store i32 0, ptr %place
  br label %drop
drop:
  %next = extractvalue %Word %word, 1
  store i32 %next, ptr %first_place
  %free = load i32, ptr %free_place
  %next_place = call ptr @copy_field(i32 %number, i64 1)
  store i32 %free, ptr %next_place
  store i32 %number, ptr %free_place
  br label %check
done:
  ret void
}

; The stamp of its start stays, which its thread has released at the mbarrier.
define internal void @land_quietly(ptr %place) alwaysinline {
  %word = load %Word, ptr %place
  store i32 0, ptr %place
  %target = extractvalue %Word %word, 0
  %address = zext i32 %target to i64
  %number = lshr i64 %address, $BLOCK_OFFSET_BITS
  %region = getelementptr %Region, ptr @block_regions, i64 %number
  %offset = call i64 @offset_in(i64 %address, i64 $BLOCK_OFFSET_BITS)
  %fits = call i1 @fits(ptr %region, i64 %offset, i64 2)
  br i1 %fits, label %inside, label %done
inside:
  %bits = extractvalue %Word %word, 4
  %wide_bits = zext i32 %bits to i64
  %mark = extractvalue %Word %word, 6
  %taint = zext i8 %mark to i32
  call void @put4(ptr %region, i64 %offset, i64 %wide_bits, i32 %taint)
  br label %done
done:
  ret void
}

; The thread's copies so far land when this mbarrier opens. One that is tied to another lands now,
; since waiting at either would do.
define void @tie_copies(i64 %mbarrier) {
entry:
  %own = trunc i64 %mbarrier to i32
  %first_place = call ptr @own_list(i64 0)
  br label %check
check:
  %link = phi ptr [%first_place, %entry], [%next_place, %look], [%next_place, %land]
  %number = load i32, ptr %link
  %is_end = icmp eq i32 %number, 0
  br i1 %is_end, label %done, label %look
look:
  %next_place = call ptr @copy_field(i32 %number, i64 1)
  %tie_place = call ptr @copy_field(i32 %number, i64 3)
  %old = load i32, ptr %tie_place
  store i32 %own, ptr %tie_place
  %was_tied = icmp ne i32 %old, 0
  %is_other = icmp ne i32 %old, %own
  %has_two = and i1 %was_tied, %is_other
  br i1 %has_two, label %land, label %check
land:
  %place = call ptr @copy_field(i32 %number, i64 0)
  call void @land_quietly(ptr %place)
  br label %check
done:
  ret void
}

define internal void @land_tied_copies(i64 %mbarrier) noinline {
entry:
  %own = trunc i64 %mbarrier to i32
  %copies = load ptr, ptr @copies
  %has_copies = icmp ne ptr %copies, null
  br i1 %has_copies, label %begin, label %done
begin:
  %used = load i32, ptr %copies
  br label %check
check:
  %number = phi i32 [%used, %begin], [%lower, %look], [%lower, %land]
  %is_end = icmp eq i32 %number, 0
  br i1 %is_end, label %done, label %look
look:
  %lower = sub i32 %number, 1
  %tie_place = call ptr @copy_field(i32 %number, i64 3)
  %tie = load i32, ptr %tie_place
  %is_tied = icmp eq i32 %tie, %own
  br i1 %is_tied, label %land, label %check
land:
  %place = call ptr @copy_field(i32 %number, i64 0)
  call void @land_quietly(ptr %place)
  br label %check
done:
  ret void
}
