package cprof;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.LongAdder;

/** Writes labels into the agent's table, as agent/sigsafe/record/task_labels.h lays it out. Only its owner writes a slot. */
final class LabelTable {
    static final LongAdder OVERFLOWS = new LongAdder();

    private static final int BUCKET_BITS = 12, BUCKETS = 1 << BUCKET_BITS, WAYS = 8;
    private static final int SLOTS_AT = BUCKETS * WAYS * Long.BYTES, SLOT_BYTES = 512;
    private static final int LAST_STAMP_AT = 4, TEXT_AT = 8, STAMP_BYTES = 4;
    private static final int IS_TRACED_AT = SLOTS_AT + BUCKETS * WAYS * SLOT_BYTES;
    private static final int FREES_AT_EXIT_AT = IS_TRACED_AT + 4;
    /** Leaves room for the label without a key, which stands for those that did not fit. */
    private static final int ROOM = SLOT_BYTES - TEXT_AT - (STAMP_BYTES + 2);

    private static final Class<?> VIRTUAL_THREAD = findVirtualThread();
    private static final ByteBuffer TABLE = open();
    private static final boolean CAN_TRACE = TABLE != null && TABLE.capacity() > IS_TRACED_AT;
    /**
     * Claiming a slot is a call of native code. So a platform thread keeps one of these slots between its labels, and
     * the agent frees it when the thread ends. The other half of the table stays for those that have labels just now.
     */
    private static final int KEPT_SLOTS = TABLE != null && TABLE.capacity() > FREES_AT_EXIT_AT
            && TABLE.getInt(FREES_AT_EXIT_AT) != 0 ? BUCKETS * WAYS / 2 : 0;
    /** A platform thread's last slot, and the owner that it had then: a copy of this class may have freed it since. */
    private static final ThreadLocal<long[]> LAST_CLAIM = new ThreadLocal<long[]>() {
        @Override
        protected long[] initialValue() {
            return new long[] {-1, 0};
        }
    };
    private static final AtomicBoolean HAS_BEEN_FULL = new AtomicBoolean();
    /**
     * A sample may come between any two stores, so they must stay in order. HotSpot's compilers move none across a
     * volatile read, which costs next to nothing.
     */
    private static volatile ByteBuffer inOrder = TABLE;
    /**
     * A slot's next owner must see all that the last one wrote. Only x86 keeps stores in order for other CPUs;
     * elsewhere that takes a volatile write before the read. They are spread over cache lines, so as not to contend.
     */
    private static final int LINES = 256, INTS_PER_LINE = 16;
    private static final AtomicIntegerArray RELEASES =
            "amd64".equals(System.getProperty("os.arch")) ? null : new AtomicIntegerArray(LINES * INTS_PER_LINE);

    /** Most labels are a few strings again and again. Now and then one is copied, to be written a word at a time. */
    private static final int PLACES = 1024, WRITES_PER_COPY = 256;
    private static final Frequent[] FREQUENT = new Frequent[PLACES];

    private static final class Frequent {
        static final int FIELDS = 3, SLACK = FIELDS * Long.BYTES;

        final String key, value;
        final int size, room;
        final long first, second, third;
        final long[] rest;

        Frequent(String key, String value, int at, int size) {
            this.key = key;
            this.value = value;
            this.size = size;
            first = TABLE.getLong(at);
            second = TABLE.getLong(at + Long.BYTES);
            third = TABLE.getLong(at + 2 * Long.BYTES);
            rest = new long[Math.max(0, (size + Long.BYTES - 1) / Long.BYTES - FIELDS)];
            for (int i = 0; i < rest.length; i++) {
                rest[i] = TABLE.getLong(at + (FIELDS + i) * Long.BYTES);
            }
            room = STAMP_BYTES + (FIELDS + rest.length) * Long.BYTES;
        }
    }

    /** Initialised when the first virtual thread sets a label. */
    private static final class VirtualThreads {
        static {
            Agent.followVirtualThreads(VIRTUAL_THREAD);
        }

        static long idOf(Thread thread) {
            return thread.getId();
        }
    }

    private LabelTable() {}

    private static Class<?> findVirtualThread() {
        try {
            return Class.forName("java.lang.VirtualThread", false, null);
        } catch (ClassNotFoundException e) {
            return null;
        }
    }

    private static ByteBuffer open() {
        try {
            Agent.connect();
            ByteBuffer table = Agent.labelTable();
            if (table == null) {
                throw new ProfilerException("out of memory", null);
            }
            return table.order(ByteOrder.nativeOrder());
        } catch (ProfilerException e) {
            System.err.println("cprof: labels are off: " + e.getMessage());
            return null;
        }
    }

    /** The current thread's slot, or -1. */
    static int claim(Thread current) {
        if (TABLE == null) {
            return -1;
        }
        if (current.getClass() == VIRTUAL_THREAD) {
            return claimFor(VirtualThreads.idOf(current));
        }
        long[] last = LAST_CLAIM.get();
        if (last[0] < 0 || inOrder.getLong(ownerAt((int) last[0])) != last[1]) {
            last[0] = claimFor(0);
            last[1] = last[0] < 0 ? 0 : inOrder.getLong(ownerAt((int) last[0]));
        }
        return (int) last[0];
    }

    private static int ownerAt(int slot) {
        return ((slot & BUCKETS - 1) * WAYS + (slot >>> BUCKET_BITS)) * Long.BYTES;
    }

    private static int claimFor(long virtualId) {
        int slot = Agent.claimSlot(virtualId);
        if (slot < 0) {
            OVERFLOWS.increment();
            if (!HAS_BEEN_FULL.getAndSet(true)) {
                System.err.println("cprof: too many threads have labels at once, so some go without; are all closed?");
            }
        }
        return slot;
    }

    static int size(int slot) {
        return TABLE.getInt(SLOTS_AT + slot * SLOT_BYTES);
    }

    /** Returns the label's stamp, which tells it from any that takes its place later; or 0 if nothing was written. */
    static int push(int slot, int offset, String key, String value) {
        int text = SLOTS_AT + slot * SLOT_BYTES + TEXT_AT;
        Frequent known = FREQUENT[placeOf(value)];
        if (known == null || known.key != key || known.value != value || offset + known.room > ROOM) {
            return pushText(slot, offset, key, value);
        }
        int at = text + offset + STAMP_BYTES;
        TABLE.putLong(at, known.first);
        TABLE.putLong(at + Long.BYTES, known.second);
        TABLE.putLong(at + 2 * Long.BYTES, known.third);
        for (int i = 0; i < known.rest.length; i++) {
            TABLE.putLong(at + (Frequent.FIELDS + i) * Long.BYTES, known.rest[i]);
        }
        return publish(slot, offset, at + known.size);
    }

    /** Not by its hash, which a value that is used once would have to compute. */
    private static int placeOf(String value) {
        int length = value.length();
        return length == 0 ? 0 : (length * 31 + value.charAt(length / 2)) * 31 + value.charAt(length - 1) & PLACES - 1;
    }

    private static int pushText(int slot, int offset, String key, String value) {
        int text = SLOTS_AT + slot * SLOT_BYTES + TEXT_AT, limit = text + ROOM;
        int keyAt = text + offset + STAMP_BYTES, valueAt = write(key, keyAt, limit), end = write(value, valueAt, limit);
        if (end > limit) {
            OVERFLOWS.increment();
            if (offset > ROOM) {
                return 0;
            }
            end = write("[overflow]", valueAt, limit);
            if (end > limit) {
                TABLE.putShort(keyAt, (short) 0);
                end = keyAt + 2;
            }
        } else if (end + Frequent.SLACK <= limit && ThreadLocalRandom.current().nextInt(WRITES_PER_COPY) == 0) {
            FREQUENT[placeOf(value)] = new Frequent(key, value, keyAt, end - keyAt);
        }
        return publish(slot, offset, end);
    }

    private static int publish(int slot, int offset, int end) {
        int base = SLOTS_AT + slot * SLOT_BYTES, text = base + TEXT_AT;
        // Its top byte never occurs in text, so the bytes of a later label cannot pass for a stamp.
        int stamp = TABLE.getInt(base + LAST_STAMP_AT) + 1 | 0xFF000000;
        TABLE.putInt(base + LAST_STAMP_AT, stamp);
        TABLE.putInt(text + offset, stamp);
        inOrder.putInt(base, end - text);
        return stamp;
    }

    /** The probe of {@code --trace @KEY} for a label that has just been pushed, or -1. */
    static int probe(int slot, int offset) {
        return CAN_TRACE && inOrder.getInt(IS_TRACED_AT) != 0 ? Agent.findProbe(slot, offset) : -1;
    }

    /** False once the label has gone, by itself or with an outer one. */
    static boolean holds(int slot, int offset, int stamp) {
        int base = SLOTS_AT + slot * SLOT_BYTES;
        return offset < inOrder.getInt(base) && inOrder.getInt(base + TEXT_AT + offset) == stamp;
    }

    static void pop(int slot, int offset, int stamp) {
        if (!holds(slot, offset, stamp)) {
            return;
        }
        TABLE.putInt(SLOTS_AT + slot * SLOT_BYTES, offset);
        if (offset == 0 && (slot >= KEPT_SLOTS || TABLE.getLong(ownerAt(slot)) > 0)) {
            if (RELEASES != null) {
                RELEASES.set(slot % LINES * INTS_PER_LINE, 0);
            }
            inOrder.putLong(ownerAt(slot), 0);
        }
    }

    /** As modified UTF-8 with a NUL. Returns the position after that, or one beyond the limit if it does not fit. */
    private static int write(String text, int at, int limit) {
        int length = text.length();
        if (length >= limit - at) {
            return limit + 1;
        }
        for (int i = 0; i < length; i++) {
            char c = text.charAt(i);
            if (c == 0 || c >= 0x80) {
                return writeRest(text, i, at + i, limit);
            }
            TABLE.put(at + i, (byte) c);
        }
        TABLE.put(at + length, (byte) 0);
        return at + length + 1;
    }

    private static int writeRest(String text, int from, int start, int limit) {
        int at = start;
        for (int i = from; i < text.length(); i++) {
            char c = text.charAt(i);
            int following = c >= 0x800 ? 2 : c >= 0x80 || c == 0 ? 1 : 0;
            if (at + following + 1 >= limit) {
                return limit + 1;
            }
            TABLE.put(at++, (byte) ((following == 2 ? 0xE0 : following == 1 ? 0xC0 : 0) | c >> 6 * following));
            while (following-- > 0) {
                TABLE.put(at++, (byte) (0x80 | c >> 6 * following & 0x3F));
            }
        }
        TABLE.put(at, (byte) 0);
        return at + 1;
    }
}
