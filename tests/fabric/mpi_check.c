// SPDX-License-Identifier: GPL-2.0
/*
 * An MPI program that checks every byte that it gets.
 *
 *   mpi_check sizes MAX    each exchange, with 1, 4, 16 ... MAX bytes
 *   mpi_check until FILE   all of them with one size, again and again, until there is such a file
 */
#include <linux/types.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, ranks, left, right;
static __u8 *out, *in, *wanted;

/* The data depends on who sends it to whom, and no two exchanges have the same. */
static __u64 serial;

static void fill(__u8 *buffer, int size, int from, int to)
{
	__u64 word = ((serial * ranks + from) * ranks + to + 1) * 0x9e3779b97f4a7c15;
	int at = 0;

	for (; at + 8 <= size; at += 8, word += word >> 29 | 1)
		memcpy(buffer + at, &word, 8);
	memcpy(buffer + at, &word, size - at);
}

static void compare(const char *what, const __u8 *buffer, int size)
{
	if (!memcmp(buffer, wanted, size))
		return;
	fprintf(stderr, "rank %d: wrong data in %s of %d bytes\n", rank, what, size);
	MPI_Abort(MPI_COMM_WORLD, 3);
}

static void check(const char *what, const __u8 *buffer, int size, int from, int to)
{
	fill(wanted, size, from, to);
	compare(what, buffer, size);
}

static void plain_ring(int size)
{
	fill(out, size, rank, right);
	MPI_Sendrecv(out, size, MPI_BYTE, right, 1, in, size, MPI_BYTE, left, 1, MPI_COMM_WORLD,
		     MPI_STATUS_IGNORE);
	check("the ring", in, size, left, rank);
}

static void synchronous_ring(int size)
{
	MPI_Request request;
	MPI_Status status;

	fill(out, size, rank, left);
	MPI_Issend(out, size, MPI_BYTE, left, 2, MPI_COMM_WORLD, &request);
	MPI_Recv(in, size, MPI_BYTE, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &status);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check("the synchronous ring", in, size, status.MPI_SOURCE, rank);
}

/* Over libfabric, Open MPI 4.1 never completes a synchronous send that MPI_Mrecv() receives. */
static void probed_ring(int size)
{
	MPI_Request request;
	MPI_Message message;
	MPI_Status status;
	int count;

	fill(out, size, rank, right);
	MPI_Isend(out, size, MPI_BYTE, right, 3, MPI_COMM_WORLD, &request);
	MPI_Mprobe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &message, &status);
	MPI_Get_count(&status, MPI_BYTE, &count);
	MPI_Mrecv(in, count, MPI_BYTE, &message, &status);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check("the probed ring", in, size, status.MPI_SOURCE, rank);
}

static void allreduce(int size)
{
	fill(out, size, rank, 0);
	MPI_Allreduce(out, in, size, MPI_UINT8_T, MPI_BXOR, MPI_COMM_WORLD);
	memset(wanted, 0, size);
	for (int from = 0; from < ranks; from++) {
		fill(out, size, from, 0);
		for (int at = 0; at < size; at += 8)
			*(__u64 *)(wanted + at) ^= *(__u64 *)(out + at);
	}
	compare("allreduce", in, size);
}

static void alltoall(int size)
{
	for (int to = 0; to < ranks; to++)
		fill(out + to * size, size, rank, to);
	MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, MPI_COMM_WORLD);
	for (int from = 0; from < ranks; from++)
		check("alltoall", in + from * size, size, from, rank);
}

static void one_sided(int size)
{
	MPI_Win window;

	/* Open MPI 5 has windows only over a provider with atomics. */
	if (OMPI_MAJOR_VERSION >= 5)
		return;
	MPI_Win_create(in, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	fill(out, size, rank, right);
	MPI_Win_fence(0, window);
	MPI_Put(out, size, MPI_BYTE, right, 0, size, MPI_BYTE, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	check("a put", in, size, left, rank);

	MPI_Win_lock(MPI_LOCK_SHARED, left, 0, window);
	MPI_Get(out, size, MPI_BYTE, left, 0, size, MPI_BYTE, window);
	MPI_Win_unlock(left, window);
	check("a get", out, size, (left + ranks - 1) % ranks, left);
	MPI_Win_free(&window);
}

static void exchange(int size)
{
	static void (*const exchanges[])(int) = {
		plain_ring, synchronous_ring, probed_ring, allreduce, alltoall, one_sided, NULL
	};

	for (int i = 0; exchanges[i]; i++, serial++)
		exchanges[i](size);
}

static void try_sizes(int max)
{
	for (int size = 1; size <= max; size *= 4) {
		exchange(size);
		MPI_Barrier(MPI_COMM_WORLD);
		if (!rank)
			printf("%d ranks are right with %d bytes\n", ranks, size);
	}
}

static void repeat_until(const char *path, int size)
{
	for (int round = 1, over = 0; !over; round++) {
		exchange(size);
		if (!rank)
			printf("round %d\n", round);
		over = !access(path, F_OK);
		MPI_Bcast(&over, 1, MPI_INT, 0, MPI_COMM_WORLD);
	}
}

int main(int argc, char **argv)
{
	int repeats = argc == 3 && !strcmp(argv[1], "until"), size;

	if (argc != 3 || (!repeats && strcmp(argv[1], "sizes"))) {
		fprintf(stderr, "usage: %s sizes MAX | until FILE\n", argv[0]);
		return 2;
	}
	setlinebuf(stdout);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	left = (rank + ranks - 1) % ranks;
	right = (rank + 1) % ranks;

	size = repeats ? 20000 : atoi(argv[2]);
	out = calloc(ranks, size + 8);
	in = calloc(ranks, size + 8);
	wanted = calloc(1, size + 8);
	if (!out || !in || !wanted)
		MPI_Abort(MPI_COMM_WORLD, 2);
	if (repeats)
		repeat_until(argv[2], size);
	else
		try_sizes(size);
	return MPI_Finalize();
}
