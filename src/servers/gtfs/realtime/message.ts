// GTFS-Realtime messages as plain objects. A field that was not sent is undefined: an absent delay is not a delay of 0.
import { TalariaError } from "../../../runtime/errors.ts";

export interface TripDescriptor {
  tripId?: string;
  routeId?: string;
  directionId?: number;
  startTime?: string;
  startDate?: string;
  scheduleRelationship?:
    | "SCHEDULED"
    | "ADDED"
    | "UNSCHEDULED"
    | "CANCELED"
    | "REPLACEMENT"
    | "DUPLICATED"
    | "DELETED"
    | "NEW";
}

export interface StopTimeEvent {
  delay?: number;
  time?: number;
}

export interface StopTimeUpdate {
  stopSequence?: number;
  stopId?: string;
  arrival?: StopTimeEvent;
  departure?: StopTimeEvent;
  scheduleRelationship?: "SCHEDULED" | "SKIPPED" | "NO_DATA" | "UNSCHEDULED";
  stopTimeProperties?: { assignedStopId?: string };
}

export interface TripUpdate {
  trip: TripDescriptor;
  stopTimeUpdate?: StopTimeUpdate[];
  timestamp?: number;
  delay?: number;
  tripProperties?: { tripId?: string; startDate?: string; startTime?: string; tripHeadsign?: string };
}

export interface Selector {
  agencyId?: string;
  routeId?: string;
  routeType?: number;
  directionId?: number;
  trip?: TripDescriptor;
  stopId?: string;
}

export interface Translated {
  translation?: { text: string; language?: string }[];
}

export interface Alert {
  activePeriod?: { start?: number; end?: number }[];
  informedEntity?: Selector[];
  cause?: string;
  effect?: string;
  url?: Translated;
  headerText?: Translated;
  descriptionText?: Translated;
}

export interface Message {
  timestamp: number | undefined;
  updates: TripUpdate[];
  alerts: Alert[];
}

interface FeedMessage {
  header: { incrementality?: string; timestamp?: number };
  entity?: { isDeleted?: boolean; tripUpdate?: TripUpdate; alert?: Alert }[];
}

export async function parseMessage(bytes: Buffer): Promise<Message> {
  const { FeedMessage } = (await import("gtfs-realtime-bindings")).default.transit_realtime;
  let message: FeedMessage;
  try {
    message = FeedMessage.toObject(FeedMessage.decode(bytes), { longs: Number, enums: String }) as FeedMessage;
  } catch (cause) {
    throw new TalariaError("bad_feed", "It is not a GTFS-Realtime message in protobuf.", { cause });
  }
  if (message.header.incrementality === "DIFFERENTIAL") {
    throw new TalariaError("bad_feed", "It is differential, a mode that the specification leaves undefined.");
  }
  const entities = (message.entity ?? []).filter(({ isDeleted }) => !isDeleted);
  return {
    timestamp: message.header.timestamp || undefined,
    updates: entities.flatMap(({ tripUpdate }) => tripUpdate ?? []),
    alerts: entities.flatMap(({ alert }) => alert ?? []),
  };
}
