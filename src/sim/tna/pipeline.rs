//! Ingress and egress. Nothing but bytes passes between them, so no packet keeps its metadata.

use std::sync::Arc;

use super::intrinsic::{Gress, Preamble};
use super::manager::{Manager, Packet, Queued};
use super::run::Run;
use super::{Blocks, TnaExecutable};
use crate::arch::tna::{DROPS, DROPS_CPU_COPY, DROPS_MIRROR, FCS_BYTES, NO_MATCH, PARTIAL_HEADER};
use crate::network::topology::Port;
use crate::sim::context::{SwitchContext, Tag};
use crate::sim::device::{Driver, State};
use crate::sim::externs::{Pass, Requests, Trigger};
use crate::sim::machine::code::Scalar;
use crate::sim::machine::words::store;
use crate::sim::machine::{Frame, wire};
use crate::sim::{CopyCause, DropReason, EventKind};

/// The packets in one switch.
pub struct Device {
    model: Arc<TnaExecutable>,
    manager: Manager,
}

impl Device {
    pub fn new(model: &Arc<TnaExecutable>) -> Device {
        Device { model: Arc::clone(model), manager: Manager::new() }
    }
}

impl Driver for Device {
    fn receive(
        &mut self,
        state: &mut State,
        context: &mut SwitchContext,
        tag: Tag,
        port: Port,
        bytes: Vec<u8>,
    ) {
        let mut run = Run { model: &self.model, manager: &mut self.manager, state, context };
        run.ingress(tag, port, bytes, None);
        run.drain();
    }

    fn next_wake(&self) -> Option<u64> {
        self.manager.next_due()
    }

    fn wake(&mut self, state: &mut State, context: &mut SwitchContext) {
        Run { model: &self.model, manager: &mut self.manager, state, context }.drain();
    }
}

/// What a parser, a control and a deparser have made of a frame.
struct Deparsed {
    bytes: Vec<u8>,
    requests: Requests,
    drop_ctl: u64,
}

impl Run<'_, '_> {
    fn get(&self, field: Scalar) -> u64 {
        self.state.machine.memory[field.slot as usize]
    }

    fn set(&mut self, field: Scalar, value: u64) {
        store(&mut self.state.machine.memory, field, value);
    }

    fn written(&self, Trigger { field, flag, .. }: Trigger) -> Option<u64> {
        (self.state.machine.memory[flag as usize] != 0).then(|| self.get(field))
    }

    /// Zeroes what the blocks see, and returns the bytes of a preamble with `fields`.
    fn start<T>(
        &mut self,
        blocks: &Blocks,
        preamble: &Preamble<T>,
        fields: &[(Scalar, u64)],
    ) -> Vec<u8> {
        self.state.machine.memory[..self.model.intrinsics.words].fill(0);
        self.state.machine.memory[blocks.state.clone()].fill(0);
        fields.iter().for_each(|&(field, value)| self.set(field, value));
        let mut bytes = self.context.traffic.buffer(&[]);
        wire::emit(
            &mut bytes,
            &self.state.machine.memory[preamble.slot as usize..],
            &preamble.format,
        );
        bytes
    }

    /// `length` is what counters see.
    fn run(
        &mut self,
        tag: &mut Tag,
        port: Port,
        is_egress: bool,
        bytes: Vec<u8>,
        length: u64,
    ) -> Result<Deparsed, DropReason> {
        let (model, State { machine, externs, .. }) = (self.model, &mut *self.state);
        let ((pipe, pipeline), now) = (model.pipe(port), self.context.now);
        let (blocks, image) = (&pipeline[usize::from(is_egress)], &*model.image);
        let gress = if is_egress { &model.intrinsics.egress } else { &model.intrinsics.ingress };
        self.context.charge(tag)?;
        let (mut frame, mut requests) = (Frame { bytes, ..Frame::default() }, Requests::default());
        let (bindings, context) = (&model.bindings, &mut *self.context);
        let mut pass = Pass {
            image,
            bindings,
            externs,
            context,
            requests: &mut requests,
            tag: *tag,
            pipe,
            length,
        };

        let error = match machine.run(&image.code, blocks.first, &mut frame, &mut pass)? {
            0 => 0,
            _ if !is_egress && !blocks.reads_parser_error => return Err(DropReason::Ingress),
            error if error == image.code.core_errors.packet_too_short => PARTIAL_HEADER,
            _ => NO_MATCH,
        };
        pass.requests.deposit(&mut machine.memory, &frame);
        store(&mut machine.memory, gress.from_parser.parser_err, error);
        store(&mut machine.memory, gress.from_parser.global_tstamp, now);
        // As the compiler arranges: in ingress type 0 needs no assignment, and egress mirrors its output.
        match (is_egress, gress.mirror_io_select) {
            (false, _) => machine.memory[gress.mirror_type.flag as usize] = 1,
            (true, Some(select)) => store(&mut machine.memory, select, 1),
            (true, None) => {}
        }
        machine.output = pass.context.traffic.buffer(&[]);
        for block in [blocks.first + 1, blocks.first + 2] {
            machine.run(&image.code, block, &mut frame, &mut pass)?;
        }
        let mut bytes = std::mem::take(&mut machine.output);
        bytes.extend_from_slice(frame.payload());
        self.context.traffic.recycle(frame.bytes);
        Ok(Deparsed { bytes, requests, drop_ctl: self.get(gress.drop_ctl) })
    }

    /// A resubmitted frame has `resubmitted` in place of the port's metadata.
    fn ingress(&mut self, mut tag: Tag, port: Port, frame: Vec<u8>, resubmitted: Option<Vec<u8>>) {
        let (model, intrinsics) = (self.model, &self.model.intrinsics);
        let fields = [
            (intrinsics.arrival.fields.resubmit_flag, resubmitted.is_some().into()),
            (intrinsics.arrival.fields.ingress_port, port.into()),
            (intrinsics.arrival.fields.ingress_mac_tstamp, self.context.now),
        ];
        let mut bytes = self.start(&model.pipe(port).1[0], &intrinsics.arrival, &fields);
        let before_frame = bytes.len() + model.chip.port_metadata_bytes();
        bytes.extend(resubmitted.iter().flatten());
        bytes.resize(before_frame, 0);
        bytes.extend_from_slice(&frame);
        let length = frame.len() as u64 + FCS_BYTES;
        let mut out = match self.run(&mut tag, port, false, bytes, length) {
            Ok(out) => out,
            Err(reason) => return self.context.discard(tag, frame, reason),
        };
        if let (Some(header), 0) = (out.requests.resubmit.take(), out.drop_ctl & DROPS) {
            self.context.traffic.recycle(out.bytes);
            if resubmitted.is_some() {
                return self.context.discard(tag, frame, DropReason::Ingress);
            }
            self.context.tell(tag, EventKind::Resubmitted { switch: self.context.switch });
            return self.ingress(tag, port, frame, Some(header));
        }
        self.mirror_if_asked(tag, &intrinsics.ingress, &frame, &mut out, CopyCause::IngressClone);
        self.context.traffic.recycle(frame);
        self.forward(tag, length, out);
    }

    fn forward(&mut self, tag: Tag, length: u64, Deparsed { bytes, drop_ctl, .. }: Deparsed) {
        let (intrinsics, goes_on) = (&self.model.intrinsics, drop_ctl & DROPS == 0);
        let packet = Packet {
            tag,
            bytes,
            length,
            bypasses_egress: self.get(intrinsics.queue.bypass_egress) == 1,
            queue: self.get(intrinsics.queue.qid),
            class: self.get(intrinsics.queue.ingress_cos),
        };
        let copies_to_cpu =
            self.get(intrinsics.queue.copy_to_cpu) == 1 && drop_ctl & DROPS_CPU_COPY == 0;
        if let Some(cpu) = self.state.cpu_port.filter(|_| copies_to_cpu) {
            let copy = self.fork(&packet, CopyCause::IngressClone);
            self.enqueue(copy, cpu, None);
        }
        let port = self.written(intrinsics.unicast_port).filter(|_| goes_on);
        let groups = intrinsics
            .groups
            .map(|group| self.written(group).filter(|_| goes_on).unwrap_or(0) as u16);
        self.replicate(packet, port.map(|port| port as Port), &groups);
    }

    fn mirror_if_asked(
        &mut self,
        tag: Tag,
        gress: &Gress,
        input: &[u8],
        out: &mut Deparsed,
        cause: CopyCause,
    ) {
        if let (Some((session, mut bytes)), 0) =
            (out.requests.mirror.take(), out.drop_ctl & DROPS_MIRROR)
        {
            let of_output = match gress.mirror_io_select {
                Some(select) => self.get(select) == 1,
                None => cause == CopyCause::EgressClone,
            };
            bytes.extend_from_slice(if of_output { &out.bytes } else { input });
            self.mirror(tag, session, bytes, cause);
        }
    }

    fn egress(&mut self, queued: Queued, port: Port, cells_behind: u64) {
        let Queued { packet: Packet { mut tag, bytes: frame, length, queue, class, .. }, .. } =
            queued;
        let (model, intrinsics) = (self.model, &self.model.intrinsics);
        let (names, (rid, is_first)) =
            (&intrinsics.departure.fields, queued.replica.unwrap_or_default());
        let fields = [
            (names.egress_port, port.into()),
            (names.enq_qdepth, queued.cells_ahead),
            (names.enq_tstamp, queued.since),
            (names.deq_qdepth, cells_behind),
            (names.deq_timedelta, self.context.now - queued.since),
            (names.egress_rid, rid.into()),
            (names.egress_rid_first, is_first.into()),
            (names.egress_qid, queue),
            (names.egress_cos, class),
            (names.pkt_length, length),
        ];
        let mut bytes = self.start(&model.pipe(port).1[1], &intrinsics.departure, &fields);
        bytes.extend_from_slice(&frame);
        let mut out = match self.run(&mut tag, port, true, bytes, frame.len() as u64 + FCS_BYTES) {
            Ok(out) => out,
            Err(reason) => return self.context.discard(tag, frame, reason),
        };
        self.mirror_if_asked(tag, &intrinsics.egress, &frame, &mut out, CopyCause::EgressClone);
        self.context.traffic.recycle(frame);
        match out.drop_ctl & DROPS {
            0 => self.transmit(tag, port, out.bytes),
            _ => self.context.discard(tag, out.bytes, DropReason::Egress),
        }
    }

    fn drain(&mut self) {
        while let Some((queued, cells_behind)) =
            self.manager.dequeue(&mut self.state.queues, self.context.now)
        {
            let port = queued.id.0;
            match queued.packet.bypasses_egress {
                true => self.transmit(queued.packet.tag, port, queued.packet.bytes),
                false => self.egress(queued, port, cells_behind),
            }
        }
    }

    /// A port that the topology uses for something else does not recirculate.
    fn transmit(&mut self, tag: Tag, port: Port, frame: Vec<u8>) {
        let is_taken =
            || self.state.cpu_port == Some(port) || self.state.linked_ports.contains(&port);
        if !self.model.chip.recirculation_ports().any(|it| it == port) || is_taken() {
            return self.context.traffic.sent.push((tag, port, frame));
        }
        self.context.tell(tag, EventKind::Recirculated { switch: self.context.switch });
        self.ingress(tag, port, frame, None);
    }
}
